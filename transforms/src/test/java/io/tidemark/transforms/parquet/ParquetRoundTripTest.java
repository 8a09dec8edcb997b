package io.tidemark.transforms.parquet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import io.tidemark.options.Compression;
import io.tidemark.transforms.batch.BatchBuilder;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.ColumnType.Kind;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.store.Stores;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.convert.GroupRecordConverter;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.internal.column.columnindex.ColumnIndex;
import org.apache.parquet.internal.column.columnindex.OffsetIndex;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.LocalInputFile;
import org.apache.parquet.io.RecordReader;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.StringLogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Random tables are written by Tidemark and read back by parquet-java's own reader. */
class ParquetRoundTripTest {
  private static final long ONE_ROW_GROUP = Long.MAX_VALUE;
  private static final int[] ROW_COUNTS = {0, 1, 7, 31, 32, 33, 63, 64, 65, 500, 1024, 1025, 2500};
  private static final double[] SPECIAL_FLOATS = {
    0.0, -0.0, Double.MIN_VALUE, -Double.MAX_VALUE, Float.MAX_VALUE, Double.POSITIVE_INFINITY
  };

  @TempDir Path temp;

  /** The values of a table, a column at a time. Bytes are a {@link Binary}, and lists a List. */
  private record Table(List<ColumnType> types, List<List<Object>> columns) {
    int rows() {
      return columns.get(0).size();
    }
  }

  @Test
  void everyTypeIsReadBackWithStatisticsThatBoundItsValues() throws IOException {
    int mostRowGroups = 0;
    for (int seed = 0; seed < 80; seed++) {
      Random random = new Random(seed);
      Table table = table(random, types(random, seed), pick(random, ROW_COUNTS));
      Path file = temp.resolve(seed + ".parquet");
      write(random, table, 0, table.rows(), file, pick(random, 1, 4000, Integer.MAX_VALUE));
      mostRowGroups = Math.max(mostRowGroups, check(file, table, seed).size());
    }
    assertThat(mostRowGroups).isGreaterThan(2);
  }

  @Test
  void longColumnsSpanPagesAndGiveUpTheirDictionary() throws IOException {
    Random random = new Random(0);
    int rows = 75_000;
    List<ColumnType> types =
        Stream.of("int64", "float32", "text", "decimal(30,4)", "boolean")
            .map(ColumnType::parse)
            .toList();
    List<List<Object>> columns = new ArrayList<>();
    for (ColumnType type : types) {
      // The first page repeats its values. Later pages do not, so they overfill the dictionary.
      List<Object> values = new ArrayList<>(column(random, type, 21_000, 50, 0.1, false));
      values.addAll(column(random, type, rows - values.size(), 0, 0.01, false));
      columns.add(values);
    }
    Table table = new Table(types, columns);
    Path file = temp.resolve("long.parquet");
    write(random, table, 0, rows, file, ONE_ROW_GROUP);
    assertThat(check(file, table, 0).get(0).getColumns().subList(0, 4))
        .allMatch(chunk -> chunk.getEncodingStats().hasDictionaryEncodedPages())
        .allMatch(chunk -> chunk.getEncodingStats().hasNonDictionaryEncodedPages());
  }

  @Test
  void aNanInOnePageLeavesItsRowGroupWithoutBounds() throws IOException {
    for (int position : new int[] {0, 30_000, 44_999}) {
      Random random = new Random(position);
      List<ColumnType> types = List.of(ColumnType.of(Kind.FLOAT64));
      List<Object> values = column(random, types.get(0), 45_000, 0, 0, false);
      values.set(position, Double.NaN);
      Table table = new Table(types, List.of(values));
      Path file = temp.resolve(position + ".parquet");
      write(random, table, 0, table.rows(), file, ONE_ROW_GROUP);
      assertThat(check(file, table, position)).hasSize(1);
    }
  }

  @Test
  void concatenatedFilesAreReadAsOne() throws IOException {
    for (int seed = 0; seed < 26; seed++) {
      Random random = new Random(seed);
      Table table = table(random, types(random, seed), random.nextInt(600));
      List<String> parts = new ArrayList<>();
      int from = 0;
      for (int left = random.nextInt(4); left >= 0; left--) {
        int to = left == 0 ? table.rows() : pick(random, from, (from + table.rows()) / 2);
        parts.add(seed + "-" + left + ".parquet");
        write(random, table, from, to, temp.resolve(parts.get(parts.size() - 1)), 2000);
        from = to;
      }
      Concatenation whole = new Concatenation(Stores.LOCAL.at(temp.toString()), parts);
      whole.writeTo(seed + ".parquet");
      Path file = temp.resolve(seed + ".parquet");
      assertThat(file).as("seed %s", seed).hasSize(whole.bytes());
      assertThat(check(file, table, seed).stream().mapToLong(BlockMetaData::getRowCount).sum())
          .isEqualTo(table.rows());
    }
  }

  /** The seed chooses the first type, so that every kind occurs both alone and in a list. */
  private static List<ColumnType> types(Random random, int seed) {
    Kind[] kinds = Kind.values();
    List<ColumnType> types = new ArrayList<>();
    types.add(type(random, kinds[seed % kinds.length]).asList((seed / kinds.length) % 2 == 1));
    types.add(type(random, Kind.DECIMAL).asList(random.nextBoolean()));
    for (int left = random.nextInt(4); left > 0; left--) {
      types.add(type(random, kinds[random.nextInt(kinds.length)]).asList(random.nextBoolean()));
    }
    return types;
  }

  private static ColumnType type(Random random, Kind kind) {
    // Each of these precisions is the first or the last of a physical type.
    int precision = pick(random, 1, 9, 10, 18, 19, 38);
    return kind == Kind.DECIMAL
        ? ColumnType.decimal(precision, random.nextInt(precision + 1))
        : ColumnType.of(kind);
  }

  private static Table table(Random random, List<ColumnType> types, int rows) {
    List<List<Object>> columns = new ArrayList<>();
    for (ColumnType type : types) {
      int distinct = pick(random, 0, 0, 1, 2, 3, 17, 300);
      double nullShare = pick(random, 0, 0, 1, 50, 99, 100) / 100.0;
      columns.add(column(random, type, rows, distinct, nullShare, random.nextBoolean()));
    }
    return new Table(types, columns);
  }

  /** With {@code distinct} at zero, every value is drawn afresh. */
  private static List<Object> column(
      Random random, ColumnType type, int rows, int distinct, double nullShare, boolean special) {
    List<Object> pool =
        Stream.generate(() -> value(random, type, special)).limit(distinct).toList();
    boolean hasRuns = special && random.nextBoolean();
    List<Object> values = new ArrayList<>();
    while (values.size() < rows) {
      List<Object> elements = new ArrayList<>();
      for (int left = type.list() ? pick(random, 0, 1, 2, 5) : 1; left > 0; left--) {
        Object element =
            pool.isEmpty() ? value(random, type, special) : pool.get(random.nextInt(distinct));
        elements.add(random.nextDouble() < nullShare ? null : element);
      }
      Object value =
          type.list() ? (random.nextDouble() < nullShare / 2 ? null : elements) : elements.get(0);
      for (int run = hasRuns ? 1 + random.nextInt(100) : 1;
          run > 0 && values.size() < rows;
          run--) {
        values.add(value);
      }
    }
    return values;
  }

  private static Object value(Random random, ColumnType type, boolean allowsSpecial) {
    boolean special = allowsSpecial && random.nextInt(4) == 0;
    boolean negative = random.nextBoolean();
    long extreme = negative ? Long.MIN_VALUE : Long.MAX_VALUE;
    long bits = special ? extreme : random.nextLong() >> pick(random, 0, 0, 0, 8);
    double real = special ? specialFloat(random) : random.nextGaussian() * 1e6;
    return switch (type.kind()) {
      case BOOLEAN -> Boolean.valueOf(negative);
      case INT16 -> Integer.valueOf((int) (bits >> 48));
      case INT32, DATE -> Integer.valueOf((int) (bits >> 32));
      case INT64, TIME, TIMESTAMP, TIMESTAMPTZ -> Long.valueOf(bits);
      case FLOAT32 -> Float.valueOf((float) real);
      case FLOAT64 -> Double.valueOf(real);
      case DECIMAL -> {
        BigInteger limit = BigInteger.TEN.pow(type.precision());
        BigInteger digits =
            special
                ? limit.subtract(BigInteger.ONE)
                : new BigInteger(pick(random, 40, 64, 128), random).mod(limit);
        yield new BigDecimal(negative ? digits.negate() : digits, type.scale());
      }
      case TEXT -> {
        // Shared prefixes defeat the comparison of the first 8 bytes, and outlast a 64-byte bound.
        StringBuilder text = new StringBuilder("é".repeat(pick(random, 0, 0, 3, 4, 40)));
        for (int left = special ? random.nextInt(2) : 4 + random.nextInt(8); left > 0; left--) {
          text.appendCodePoint(pick(random, 0, 'a', 'b', 'z', 0x7F, 0xE9, 0xFFFD, 0x10FFFF));
        }
        yield text.toString();
      }
      case BYTES -> {
        byte[] bytes = new byte[pick(random, 0, 1, 7, 8, 9, 16, 17, 70)];
        for (int i = 0; i < bytes.length; i++) {
          bytes[i] = (byte) (special ? extreme >> 63 : pick(random, 0, 1, 0x7F, 0x80, 0xFF));
        }
        yield Binary.fromConstantByteArray(bytes);
      }
    };
  }

  private static double specialFloat(Random random) {
    double value =
        random.nextInt(40) == 0
            ? Double.NaN
            : SPECIAL_FLOATS[random.nextInt(SPECIAL_FLOATS.length)];
    return Math.copySign(value, random.nextBoolean() ? 1.0 : -1.0);
  }

  private static int pick(Random random, int... choices) {
    return choices[random.nextInt(choices.length)];
  }

  private static void write(
      Random random, Table table, int from, int to, Path file, long rowGroupBytes)
      throws IOException {
    TableSchema schema =
        new TableSchema(
            IntStream.range(0, table.types().size())
                .mapToObj(i -> new Column("c" + i, table.types().get(i), null))
                .toList());
    try (OutputStream out = Files.newOutputStream(file)) {
      BatchWriter writer =
          new BatchWriter(
              schema,
              out,
              rowGroupBytes,
              schema.columns().size() % 2 == 0 ? Compression.SNAPPY : Compression.ZSTD);
      BatchBuilder batches =
          new BatchBuilder(
              table.types(),
              batch -> {
                try {
                  writer.write(batch);
                } catch (IOException e) {
                  throw new UncheckedIOException(e);
                }
              });
      int batchRows = pick(random, 100, 333, 5000);
      for (int row = from; row < to; row++) {
        int position = row;
        batches.add(table.columns().stream().map(values -> given(values.get(position))).toArray());
        if (random.nextInt(batchRows) == 0) {
          batches.flush();
        }
      }
      batches.flush();
      assertThat(writer.finish()).isEqualTo(Files.size(file));
    }
  }

  /** Returns a value in the form that {@link BatchBuilder} takes. */
  private static Object given(Object value) {
    if (value instanceof List<?> list) {
      return list.stream().map(ParquetRoundTripTest::given).toArray();
    }
    return value instanceof Binary bytes ? bytes.getBytes() : value;
  }

  /** Checks the file's values and statistics, and returns its row groups. */
  private static List<BlockMetaData> check(Path file, Table table, int seed) throws IOException {
    ParquetReadOptions options =
        ParquetReadOptions.builder(new PlainParquetConfiguration())
            .usePageChecksumVerification(true)
            .build();
    try (ParquetFileReader reader = ParquetFileReader.open(new LocalInputFile(file), options)) {
      MessageType schema = reader.getFileMetaData().getSchema();
      assertThat(reader.getRecordCount()).as("seed %s: rows", seed).isEqualTo(table.rows());
      int first = 0;
      for (BlockMetaData block : reader.getRowGroups()) {
        PageReadStore pages = reader.readNextRowGroup();
        RecordReader<Group> records =
            new ColumnIOFactory()
                .getColumnIO(schema)
                .getRecordReader(pages, new GroupRecordConverter(schema));
        int end = first + (int) block.getRowCount();
        for (int row = first; row < end; row++) {
          Group record = records.read();
          for (int i = 0; i < table.types().size(); i++) {
            Object expected = table.columns().get(i).get(row);
            Object actual = read(record, i);
            if (!Objects.equals(actual, expected)) {
              fail(
                  "seed %s, %s, row %s: wrote %s but read %s",
                  seed, table.types().get(i), row, expected, actual);
            }
          }
        }
        for (int i = 0; i < table.types().size(); i++) {
          checkStatistics(
              reader,
              block.getColumns().get(i),
              table.columns().get(i).subList(first, end),
              "seed %s, %s, rows from %s".formatted(seed, table.types().get(i), first));
        }
        first = end;
      }
      return reader.getRowGroups();
    }
  }

  private static Object read(Group record, int field) {
    if (record.getFieldRepetitionCount(field) == 0) {
      return null;
    } else if (!record.getType().getType(field).isPrimitive()) {
      Group list = record.getGroup(field, 0);
      return IntStream.range(0, list.getFieldRepetitionCount(0))
          .mapToObj(i -> read(list.getGroup(0, i), 0))
          .toList();
    }
    PrimitiveType type = record.getType().getType(field).asPrimitiveType();
    Object value =
        switch (type.getPrimitiveTypeName()) {
          case BOOLEAN -> Boolean.valueOf(record.getBoolean(field, 0));
          case INT32 -> Integer.valueOf(record.getInteger(field, 0));
          case INT64 -> Long.valueOf(record.getLong(field, 0));
          case FLOAT -> Float.valueOf(record.getFloat(field, 0));
          case DOUBLE -> Double.valueOf(record.getDouble(field, 0));
          default -> record.getBinary(field, 0);
        };
    return type.getLogicalTypeAnnotation() instanceof StringLogicalTypeAnnotation
        ? ((Binary) value).toStringUsingUTF8()
        : withScale(value, type);
  }

  private static Object withScale(Object value, PrimitiveType type) {
    if (type.getLogicalTypeAnnotation() instanceof DecimalLogicalTypeAnnotation decimal) {
      return value instanceof Binary bytes
          ? new BigDecimal(new BigInteger(bytes.getBytes()), decimal.getScale())
          : BigDecimal.valueOf(((Number) value).longValue(), decimal.getScale());
    }
    return value;
  }

  /** Checks the footer's statistics of a column chunk, and the page index if there is one. */
  private static void checkStatistics(
      ParquetFileReader reader, ColumnChunkMetaData chunk, List<Object> rows, String where)
      throws IOException {
    PrimitiveType type = chunk.getPrimitiveType();
    Statistics<?> statistics = chunk.getStatistics();
    List<Object> values = leaves(rows);
    if (values.contains(Float.NaN) || values.contains(Double.NaN)) {
      assertThat(statistics.hasNonNullValue()).as("%s: bounds despite NaN", where).isFalse();
      assertThat(reader.readColumnIndex(chunk)).as("%s: index despite NaN", where).isNull();
      return;
    }
    assertThat(statistics.getNumNulls()).as(where).isEqualTo(chunk.getValueCount() - values.size());
    assertThat(statistics.hasNonNullValue()).as(where).isEqualTo(!values.isEmpty());
    if (!values.isEmpty()) {
      checkBounds(values, statistics.getMinBytes(), statistics.getMaxBytes(), type, where);
    }
    ColumnIndex bounds = reader.readColumnIndex(chunk);
    OffsetIndex pages = reader.readOffsetIndex(chunk);
    for (int page = 0; bounds != null && page < pages.getPageCount(); page++) {
      List<Object> inPage =
          leaves(
              rows.subList(
                  (int) pages.getFirstRowIndex(page),
                  (int) pages.getLastRowIndex(page, rows.size()) + 1));
      assertThat(bounds.getNullPages().get(page)).as(where).isEqualTo(inPage.isEmpty());
      if (!inPage.isEmpty()) {
        checkBounds(
            inPage,
            Binary.fromConstantByteBuffer(bounds.getMinValues().get(page)).getBytes(),
            Binary.fromConstantByteBuffer(bounds.getMaxValues().get(page)).getBytes(),
            type,
            where + ", page " + page);
      }
    }
  }

  /** Returns the values and list elements that are not NULL, with text as its bytes. */
  private static List<Object> leaves(List<?> values) {
    List<Object> leaves = new ArrayList<>();
    for (Object value : values) {
      if (value instanceof List<?> list) {
        leaves.addAll(leaves(list));
      } else if (value != null) {
        leaves.add(value instanceof String text ? Binary.fromString(text) : value);
      }
    }
    return leaves;
  }

  private static void checkBounds(
      List<Object> values, byte[] min, byte[] max, PrimitiveType type, String where) {
    Comparator<Object> order = ParquetRoundTripTest::compare;
    Object least = values.stream().min(order).orElseThrow();
    Object greatest = values.stream().max(order).orElseThrow();
    assertThat(compare(bound(min, type), least))
        .as("%s: the minimum %s for %s", where, bound(min, type), least)
        .isNotPositive();
    assertThat(compare(bound(max, type), greatest))
        .as("%s: the maximum %s for %s", where, bound(max, type), greatest)
        .isNotNegative();
  }

  private static Object bound(byte[] bytes, PrimitiveType type) {
    ByteBuffer buffer = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    Object value =
        switch (type.getPrimitiveTypeName()) {
          case BOOLEAN -> Boolean.valueOf(bytes[0] != 0);
          case INT32 -> Integer.valueOf(buffer.getInt());
          case INT64 -> Long.valueOf(buffer.getLong());
          case FLOAT -> Float.valueOf(buffer.getFloat());
          case DOUBLE -> Double.valueOf(buffer.getDouble());
          default -> Binary.fromConstantByteArray(bytes);
        };
    return withScale(value, type);
  }

  @SuppressWarnings("unchecked") // Both are values of one column.
  private static int compare(Object left, Object right) {
    return left instanceof Binary bytes
        ? Arrays.compareUnsigned(bytes.getBytesUnsafe(), ((Binary) right).getBytesUnsafe())
        : ((Comparable<Object>) left).compareTo(right);
  }
}
