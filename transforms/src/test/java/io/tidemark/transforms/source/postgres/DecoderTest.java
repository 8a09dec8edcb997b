package io.tidemark.transforms.source.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import com.sun.management.ThreadMXBean;
import io.tidemark.transforms.batch.BytesVector;
import io.tidemark.transforms.batch.ColumnVector;
import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.batch.ListVector;
import io.tidemark.transforms.schema.ColumnType;
import java.io.ByteArrayOutputStream;
import java.lang.management.ManagementFactory;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The decoders read values that this test encodes in PostgreSQL's binary format. */
class DecoderTest {
  private static final LocalDateTime POSTGRES_EPOCH = LocalDateTime.of(2000, 1, 1, 0, 0);
  private static final LocalDateTime FIRST = LocalDateTime.of(1, 1, 1, 0, 0);
  private static final LocalDateTime LAST = LocalDateTime.of(9999, 12, 31, 23, 59, 59, 999_999_000);
  private static final long MAX_ALLOCATED_BYTES = 8 << 20;
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

  /**
   * A value on the wire, and what the decoder must make of it.
   *
   * @param hex its bytes, or null for NULL
   */
  private record Field(String hex, Object expected, boolean invalid, int infinities) {
    static final Field NULL = new Field(null, null, false, 0);

    static Field valid(String hex, Object expected) {
      return new Field(hex, expected, false, 0);
    }

    static Field invalid(String hex) {
      return new Field(hex, null, true, 0);
    }

    String withLength() {
      return hex == null ? int32(-1) : int32(hex.length() / 2) + hex;
    }
  }

  private static final class Notices implements Decoder.InvalidValueListener {
    private final boolean rounds;
    private final Set<Integer> invalidRows = new TreeSet<>();
    private int infinities;

    Notices(boolean rounds) {
      this.rounds = rounds;
    }

    @Override
    public void infinity() {
      infinities++;
    }

    @Override
    public boolean rounds() {
      return rounds;
    }

    @Override
    public void invalid(int position, String reason) {
      invalidRows.add(position);
    }
  }

  /** Each is a type on the wire and the type that it is read as. */
  static Stream<String> conversions() {
    return Stream.of(
        "bool boolean",
        "int2 int16",
        "int2 int64",
        "int4 int32",
        "int8 int64",
        "float4 float32",
        "float8 float64",
        "date date",
        "time time",
        "timestamp timestamp",
        "timestamptz timestamptz",
        "uuid text",
        "jsonb text",
        "text text",
        "bytea bytes",
        "numeric int16",
        "numeric int32",
        "numeric int64",
        "numeric decimal");
  }

  @ParameterizedTest
  @MethodSource("conversions")
  void valuesAndArraysOfThemAreDecoded(String conversion) {
    String wireType = conversion.split(" ", 2)[0];
    for (int seed = 0; seed < (wireType.equals("numeric") ? 300 : 20); seed++) {
      Random random = new Random(seed);
      ColumnType type = type(random, conversion);
      // As in a real read, one decoder and one vector serve several batches.
      Decoder decoder = Decoder.of(wireType, type, true);
      ColumnVector vector = ColumnVector.of(type);
      for (int batch = 0; batch < 3; batch++) {
        Notices notices = new Notices(random.nextBoolean());
        List<Field> fields = fields(random, wireType, type, notices.rounds, random.nextInt(20));
        int[] starts = new int[fields.size()];
        decoder.decode(column(bytes(fields, starts), starts), vector, notices);
        for (int row = 0; row < fields.size(); row++) {
          Field field = fields.get(row);
          Object actual = JavaValues.get(vector, row, type);
          assertThat(Arrays.asList(comparable(actual), notices.invalidRows.contains(row)))
              .as("seed %s, %s, rounding %s: %s", seed, type, notices.rounds, field.hex())
              .containsExactly(field.expected(), field.invalid());
        }
        assertThat(notices.infinities)
            .as("seed %s, %s: infinities in %s", seed, type, fields)
            .isEqualTo(fields.stream().mapToInt(Field::infinities).sum());
      }
    }
  }

  @ParameterizedTest
  @MethodSource("conversions")
  void mangledInputAllocatesLittleAndPointsNowhereOutsideItself(String conversion) {
    String wireType = conversion.split(" ", 2)[0];
    for (int seed = 0; seed < 600; seed++) {
      Random random = new Random(seed);
      ColumnType type = type(random, conversion);
      int[] starts = new int[1 + random.nextInt(3)];
      byte[] data =
          mangled(random, bytes(fields(random, wireType, type, true, starts.length), starts));
      String input = "seed %s, %s: %s".formatted(seed, type, HexFormat.of().formatHex(data));
      Decoder decoder = Decoder.of(wireType, type, random.nextBoolean());
      ColumnVector vector = ColumnVector.of(type);
      long before = THREADS.getCurrentThreadAllocatedBytes();
      boolean decoded = decodes(decoder, data, starts, vector, input);
      assertThat(THREADS.getCurrentThreadAllocatedBytes() - before)
          .as(input)
          .isLessThan(MAX_ALLOCATED_BYTES);
      // The Parquet writer reserves as many bytes as a slice claims to have.
      ColumnVector values = vector instanceof ListVector lists ? lists.elements : vector;
      if (decoded && values instanceof BytesVector slices) {
        for (int i = 0; i < slices.size; i++) {
          assertThat(slices.nulls[i] ? 0 : (long) slices.starts[i] + slices.lengths[i])
              .as(input)
              .isLessThanOrEqualTo(slices.data.length);
        }
      }
    }
  }

  /** Returns false if the decoder notices that the input is not whole. */
  private static boolean decodes(
      Decoder decoder, byte[] data, int[] starts, ColumnVector vector, String input) {
    try {
      decoder.decode(column(data, starts), vector, new Notices(true));
      return true;
    } catch (IndexOutOfBoundsException e) {
      return false;
    } catch (RuntimeException | OutOfMemoryError e) {
      return fail(input, e);
    }
  }

  private static byte[] mangled(Random random, byte[] data) {
    // Lengths and counts are mostly at multiples of four.
    int word = random.nextInt(data.length / 4) * 4;
    switch (random.nextInt(4)) {
      case 0 -> {
        return Arrays.copyOf(data, random.nextInt(data.length));
      }
      case 1 -> {
        int position = random.nextInt(data.length);
        data[position] = (byte) (data[position] ^ (1 << random.nextInt(8)));
      }
      case 2 -> data[word + random.nextInt(4)] = (byte) random.nextInt();
      default -> {
        int[] absurd = {0, -2, 0x7FFF, 1 << 22, Integer.MAX_VALUE, Integer.MIN_VALUE, 0xFFFF8000};
        ByteBuffer.wrap(data).putInt(word, absurd[random.nextInt(absurd.length)]);
      }
    }
    return data;
  }

  private static ColumnType type(Random random, String conversion) {
    String name = conversion.split(" ", 2)[1];
    int precision = 1 + random.nextInt(ColumnType.MAX_PRECISION);
    ColumnType element =
        name.equals("decimal")
            ? ColumnType.decimal(precision, random.nextInt(precision + 1))
            : ColumnType.parse(name);
    return element.asList(random.nextBoolean());
  }

  /** Returns the fields one after another, and fills in where each starts. */
  private static byte[] bytes(List<Field> fields, int[] starts) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    for (int row = 0; row < fields.size(); row++) {
      starts[row] = out.size();
      out.writeBytes(HexFormat.of().parseHex(fields.get(row).withLength()));
    }
    return out.toByteArray();
  }

  private static WireColumn column(byte[] data, int[] starts) {
    WireColumn column = new WireColumn();
    column.data = data;
    column.size = starts.length;
    column.next(starts);
    return column;
  }

  private static Object comparable(Object value) {
    if (value instanceof List<?> list) {
      return list.stream().map(DecoderTest::comparable).toList();
    }
    return value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : value;
  }

  private static List<Field> fields(
      Random random, String wireType, ColumnType type, boolean rounds, int count) {
    List<Field> fields = new ArrayList<>();
    while (fields.size() < count) {
      if (random.nextInt(6) == 0) {
        fields.add(Field.NULL);
      } else if (type.list()) {
        fields.add(
            array(random, fields(random, wireType, type.element(), rounds, random.nextInt(5))));
      } else {
        fields.add(
            wireType.equals("numeric")
                ? numeric(random, type, rounds)
                : scalar(random, wireType, type));
      }
    }
    return fields;
  }

  /** An array is its dimension count, NULL flag, element type, dimensions and elements. */
  private static Field array(Random random, List<Field> elements) {
    String flagAndType = int32(elements.contains(Field.NULL) ? 1 : 0) + int32(25);
    if (elements.isEmpty()) {
      return Field.valid(int32(0) + flagAndType, List.of());
    }
    String length = int32(elements.size());
    String body = String.join("", elements.stream().map(Field::withLength).toList());
    return switch (random.nextInt(10)) {
      case 0 -> Field.invalid(int32(1) + flagAndType + length + int32(0) + body);
      case 1 -> Field.invalid(int32(2) + flagAndType + length + int32(1).repeat(3) + body);
      default ->
          new Field(
              int32(1) + flagAndType + length + int32(1) + body,
              elements.stream().map(Field::expected).toList(),
              elements.stream().anyMatch(Field::invalid),
              elements.stream().mapToInt(Field::infinities).sum());
    };
  }

  private static Field scalar(Random random, String wireType, ColumnType type) {
    boolean extreme = random.nextInt(5) == 0;
    boolean negative = random.nextBoolean();
    long bits = extreme ? (negative ? Long.MIN_VALUE : Long.MAX_VALUE) : random.nextLong();
    int high = (int) (bits >> 32);
    String text = "aé€😀\"".repeat(random.nextInt(3));
    String utf8 = HexFormat.of().formatHex(text.getBytes(UTF_8));
    return switch (wireType) {
      case "bool" -> Field.valid(negative ? "00" : "01", !negative);
      case "int2" -> Field.valid(int16(high >> 16), integer(BigDecimal.valueOf(high >> 16), type));
      case "int4" -> Field.valid(int32(high), high);
      case "int8" -> Field.valid(int64(bits), bits);
      case "float4" -> Field.valid(int32(high), Float.intBitsToFloat(high));
      case "float8" -> Field.valid(int64(bits), Double.longBitsToDouble(bits));
      case "time" -> {
        long micros = random.nextLong(86_400_000_000L);
        yield Field.valid(int64(micros), LocalTime.ofNanoOfDay(micros * 1000));
      }
      case "date" -> {
        int days = random.nextInt(-2_451_545, 2_145_031_949);
        LocalDate infinity = (negative ? FIRST : LAST).toLocalDate();
        yield extreme
            ? new Field(int32(high), infinity, false, 1)
            : Field.valid(int32(days), POSTGRES_EPOCH.toLocalDate().plusDays(days));
      }
      case "timestamp", "timestamptz" -> {
        long micros = random.nextLong(-211_813_488_000_000_000L, 1L << (30 + random.nextInt(33)));
        LocalDateTime time =
            extreme ? (negative ? FIRST : LAST) : POSTGRES_EPOCH.plus(micros, ChronoUnit.MICROS);
        Object expected = wireType.equals("timestamp") ? time : time.toInstant(ZoneOffset.UTC);
        // PostgreSQL's last microsecond does not fit a long that counts from 1970.
        yield random.nextInt(20) == 0
            ? Field.invalid(int64(9_223_371_331_199_999_999L))
            : new Field(int64(extreme ? bits : micros), expected, false, extreme ? 1 : 0);
      }
      case "uuid" -> {
        long low = random.nextLong();
        yield Field.valid(int64(bits) + int64(low), new UUID(bits, low).toString());
      }
      case "jsonb" -> Field.valid("01" + utf8, text);
      case "text" ->
          extreme ? Field.invalid(utf8 + (negative ? "c3" : "eda080")) : Field.valid(utf8, text);
      default -> Field.valid(utf8 + "ff00", utf8 + "ff00");
    };
  }

  private static Field numeric(Random random, ColumnType type, boolean rounds) {
    if (random.nextInt(20) == 0) {
      // The signs of NaN, infinity and minus infinity.
      String sign = List.of("c000", "d000", "f000").get(random.nextInt(3));
      return Field.invalid(int32(0) + sign + int16(0));
    }
    BigDecimal number = number(random, type);
    BigDecimal scaled = number.setScale(type.scale(), RoundingMode.HALF_UP);
    boolean fits =
        type.isInteger()
            ? scaled.toBigInteger().bitLength() < bits(type)
            : scaled.unscaledValue().abs().compareTo(BigInteger.TEN.pow(type.precision())) < 0;
    return (fits && (rounds || scaled.compareTo(number) == 0))
        ? Field.valid(encoded(number), type.isInteger() ? integer(scaled, type) : scaled)
        : Field.invalid(encoded(number));
  }

  /** Returns a number near the limits of the type's size and scale, or far beyond them. */
  private static BigDecimal number(Random random, ColumnType type) {
    BigDecimal number;
    if (random.nextInt(4) == 0) {
      BigDecimal limit =
          type.isInteger()
              ? BigDecimal.valueOf(2).pow(bits(type) - 1)
              : BigDecimal.TEN.pow(type.precision() - type.scale());
      number = limit.add(BigDecimal.valueOf(random.nextInt(-11, 12), type.scale() + 1));
    } else {
      int scale =
          random.nextInt(30) == 0
              ? random.nextInt(-200, 200)
              : type.scale() + random.nextInt(-6, 7);
      String alphabet =
          List.of("0123456789", "0123456789", "9", "0005", "49").get(random.nextInt(5));
      StringBuilder digits = new StringBuilder("0");
      IntStream.range(0, random.nextInt(type.precision() + 4))
          .forEach(i -> digits.append(alphabet.charAt(random.nextInt(alphabet.length()))));
      number = new BigDecimal(new BigInteger(digits.toString()), scale);
    }
    return random.nextBoolean() ? number.negate() : number;
  }

  /** A numeric is its group count, weight, sign and scale, and then its digits in base 10000. */
  private static String encoded(BigDecimal number) {
    int scale = Math.max(0, number.scale());
    int fractionGroups = (scale + 3) / 4;
    BigInteger rest = number.abs().setScale(fractionGroups * 4).unscaledValue();
    BigInteger base = BigInteger.valueOf(10_000);
    List<String> groups = new ArrayList<>();
    int weight = -fractionGroups - 1;
    for (; rest.signum() > 0; rest = rest.divide(base)) {
      int group = rest.mod(base).intValue();
      if (group != 0 || !groups.isEmpty()) {
        groups.add(0, int16(group));
      }
      weight++;
    }
    return int16(groups.size())
        + int16(groups.isEmpty() ? 0 : weight)
        + (number.signum() < 0 ? "4000" : "0000")
        + int16(scale)
        + String.join("", groups);
  }

  private static int bits(ColumnType integerType) {
    return switch (integerType.kind()) {
      case INT16 -> Short.SIZE;
      case INT32 -> Integer.SIZE;
      default -> Long.SIZE;
    };
  }

  private static Object integer(BigDecimal value, ColumnType type) {
    return switch (type.kind()) {
      case INT16 -> Short.valueOf(value.shortValueExact());
      case INT32 -> Integer.valueOf(value.intValueExact());
      default -> Long.valueOf(value.longValueExact());
    };
  }

  private static String int16(int value) {
    return HexFormat.of().toHexDigits((short) value);
  }

  private static String int32(int value) {
    return HexFormat.of().toHexDigits(value);
  }

  private static String int64(long value) {
    return HexFormat.of().toHexDigits(value);
  }
}
