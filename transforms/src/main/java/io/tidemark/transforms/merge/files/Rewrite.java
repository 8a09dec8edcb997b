package io.tidemark.transforms.merge.files;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.Compression;
import io.tidemark.transforms.engine.DuckDb;
import io.tidemark.transforms.engine.DuckSql;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.engine.WideRows;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.parquet.BatchWriter;
import io.tidemark.transforms.parquet.ParquetTypes;
import io.tidemark.transforms.parquet.RowFile;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.TableSchema;
import java.io.Serializable;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The one way in which stored rows are written again: files in, one file out, in the schema that
 * they are to have and without the rows that were dropped.
 *
 * <p>DuckDB writes the file itself where it can, which is several times faster. It cannot where it
 * would turn -0 into 0, as its dictionaries do, nor where a page would have fewer than 256 values:
 * it pads those, and Spark then refuses the file. Such rows go through our own writer.
 *
 * @param rows how many stay
 * @param dropped the file that lists the rows to leave out, or null if every row stays
 * @param boundsColumn the column whose bounds the manifest keeps, or null
 */
public record Rewrite(
    FileRows input, long rows, @Nullable String dropped, @Nullable Column boundsColumn)
    implements Serializable {
  private static final int PADDED_VALUES = 256;

  /** A larger column chunk may be several pages, of unknown lengths. */
  private static final long ONE_PAGE_BYTES = 90L << 20;

  private static final int MAX_ROW_GROUP_VECTORS = 60;

  /** Writes the file under a new name in a staging folder, durably, and describes it. */
  public DataFile run(StagingArea staging) {
    try {
      return write(staging);
    } finally {
      staging.engine().releaseFiles();
    }
  }

  private DataFile write(StagingArea staging) {
    SqlEngine engine = staging.engine();
    long run = input.files().stream().mapToLong(DataFile::run).max().orElseThrow();
    DataFile named = DataFile.named(input.files().get(0).source(), run, 0);
    String relation = input.sql(engine);
    if (dropped != null) {
      String positions = DuckSql.readParquet(List.of(engine.readable(dropped, null)));
      relation = DroppedRows.without(input, relation, positions);
    }
    Compression compression = compressionOfNewest(engine);
    boolean needsOwnWriter =
        rows < PADDED_VALUES
            || ParquetTypes.hasShortDecimals(input.schema())
            || hasNegativeZero(engine);
    Long copied = needsOwnWriter ? null : copy(staging, relation, named, compression);
    DataFile file =
        named.holding(
            rows,
            copied != null ? copied : writeBatches(staging, relation, named, compression),
            null);
    FileRows output = staging.rows(List.of(file), input.schema());
    List<Column> first = output.schema().columns().subList(0, 1);
    long written = engine.queryLong("SELECT count(*) FROM " + output.sql(engine, first));
    if (written != rows) {
      throw new TidemarkException(
          "%s should give %s rows but gave %s, so it was altered. Run verify."
              .formatted(input.locations().get(0), rows, written));
    }
    return file.holding(rows, file.bytes(), bounds(engine, output));
  }

  /** A command such as {@code compact} has no option for this, so the input decides. */
  private Compression compressionOfNewest(SqlEngine engine) {
    DataFile newest = Collections.max(input.files(), Comparator.comparingLong(DataFile::run));
    String path = engine.readable(input.locations().get(input.files().indexOf(newest)), null);
    String zstdChunks = "SELECT count(*) FROM parquet_metadata(%s) WHERE compression = 'ZSTD'";
    return engine.queryLong(zstdChunks.formatted(DuckSql.paths(List.of(path)))) > 0
        ? Compression.ZSTD
        : Compression.SNAPPY;
  }

  /** Returns the size of the file, or null, with no file, if it had a short page. */
  private @Nullable Long copy(
      StagingArea staging, String relation, DataFile file, Compression compression) {
    SqlEngine engine = staging.engine();
    boolean kept =
        engine.write(staging.locate(file), path -> copyTo(engine, relation, path, compression));
    return kept ? requireNonNull(staging.store().size(staging.path(file))) : null;
  }

  /** Returns false if the file may have a short page. */
  private boolean copyTo(SqlEngine engine, String relation, String path, Compression compression) {
    String columns = select(column -> input.name(column) + " AS " + DuckSql.quote(column.name()));
    String key = DuckSql.literal(BatchWriter.CALENDAR_METADATA.getKey());
    String value = DuckSql.literal(BatchWriter.CALENDAR_METADATA.getValue());
    engine.execute(
        "COPY (SELECT %s FROM %s) TO %s (FORMAT parquet, COMPRESSION %s, ROW_GROUP_SIZE %s, KV_METADATA {%s: %s}%s)"
            .formatted(
                columns,
                relation,
                DuckSql.literal(path),
                compression,
                rowGroupRows(),
                key,
                value,
                fieldIds()));
    String doubtfulChunks =
        "SELECT count(*) FROM parquet_metadata(%s) WHERE num_values < %s OR total_uncompressed_size > %s"
            .formatted(DuckSql.paths(List.of(path)), PADDED_VALUES, ONE_PAGE_BYTES);
    return engine.queryLong(doubtfulChunks) == 0;
  }

  /** DuckDB counts a row group in rows, so wide rows need a smaller count. */
  private long rowGroupRows() {
    long bytesPerRow = 1 + input.bytes() / input.rows();
    long vectors = RowFile.ROW_GROUP_BYTES / 2 / bytesPerRow / DuckDb.VECTOR_ROWS;
    return Math.max(1, Math.min(MAX_ROW_GROUP_VECTORS, vectors)) * DuckDb.VECTOR_ROWS;
  }

  private long writeBatches(
      StagingArea staging, String relation, DataFile file, Compression compression) {
    String values = select(column -> DuckSql.withoutCalendar(input.name(column), column.type()));
    String query = "SELECT " + values + " FROM " + relation;
    List<ColumnType> types = input.schema().columns().stream().map(Column::type).toList();
    return RowFile.write(
        staging.store(),
        staging.path(file),
        input.schema(),
        compression,
        sink -> WideRows.scan(staging.engine(), query, types, sink),
        batch -> {});
  }

  private String fieldIds() {
    TableSchema schema = input.schema();
    return schema.fieldIds().isEmpty()
        ? ""
        : schema.columns().stream()
            .map(
                column ->
                    DuckSql.quote(column.name())
                        + ": "
                        + (column.type().list() ? "{__duckdb_field_id: %s, element: %s}" : "%s")
                            .formatted(schema.fieldId(column), schema.fieldId(column) + 1))
            .collect(joining(", ", ", FIELD_IDS {", "}"));
  }

  private String select(Function<Column, String> expression) {
    return input.schema().columns().stream().map(expression).collect(joining(", "));
  }

  private boolean hasNegativeZero(SqlEngine engine) {
    StringJoiner test = new StringJoiner(" OR ");
    for (Column column : input.schema().columns()) {
      if (column.type().isFloat()) {
        String format =
            column.type().list()
                ? "len(list_filter(%s, lambda x: x = 0 AND signbit(x))) > 0"
                : "%1$s = 0 AND signbit(%1$s)";
        test.add(format.formatted(input.name(column)));
      }
    }
    return test.length() > 0
        && !engine
            .query("SELECT 1 FROM " + input.sql(engine) + " WHERE " + test + " LIMIT 1")
            .isEmpty();
  }

  private DataFile.@Nullable KeyBounds bounds(SqlEngine engine, FileRows output) {
    if (boundsColumn == null) {
      return null;
    }
    String value = DuckSql.withoutCalendar(output.name(boundsColumn), boundsColumn.type());
    String query =
        "SELECT min(%1$s), max(%1$s) FROM %2$s HAVING count(*) = count(%1$s)"
            .formatted(value, output.sql(engine, List.of(boundsColumn)));
    List<List<@Nullable String>> found = engine.query(query);
    if (found.isEmpty()) {
      return null;
    }
    long min = Long.parseLong(found.get(0).get(0));
    return new DataFile.KeyBounds(boundsColumn.name(), min, Long.parseLong(found.get(0).get(1)));
  }
}
