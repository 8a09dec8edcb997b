package io.tidemark.transforms.engine;

import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.store.Store;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The one way in which stored rows are written again: files in, one file out, in the schema that
 * they are to have and without the rows that were dropped.
 *
 * @param dropped the file that lists the rows to leave out, or null if every row stays
 * @param folder the run folder that the new file belongs in
 * @param boundsColumn the column whose bounds the manifest keeps, or null
 */
public record Rewrite(
    FileRows input, @Nullable String dropped, String folder, @Nullable Column boundsColumn)
    implements Serializable {

  /** Writes the file under a new name in a staging folder, durably, and describes it. */
  public DataFile run(Workbench bench) {
    SqlEngine engine = bench.engine();
    Store store = bench.store();
    DataFile named =
        new DataFile(DataFile.newPath(folder, 0), input.files().get(0).source(), 0, 0, null);
    String path = bench.path(named);
    String rows =
        dropped == null
            ? input.sql()
            : DroppedRows.without(input, DuckSql.readParquet(List.of(dropped)));
    String columns =
        input.schema().columns().stream()
            .map(column -> input.name(column) + " AS " + DuckSql.quote(column.name()))
            .collect(joining(", "));
    store.createFolders(bench.staging());
    List<@Nullable String> written =
        engine
            .query(
                "COPY (SELECT %s FROM %s) TO %s (FORMAT parquet, RETURN_STATS%s)"
                    .formatted(
                        columns,
                        rows,
                        DuckSql.literal(store.locate(path)),
                        hasNegativeZero(engine) ? ", DICTIONARY_SIZE_LIMIT 0" : ""))
            .get(0);
    store.sync(path);
    DataFile file =
        new DataFile(
            named.path(),
            named.source(),
            Long.parseLong(written.get(1)),
            Long.parseLong(written.get(2)),
            null);
    return new DataFile(
        file.path(),
        file.source(),
        file.rows(),
        file.bytes(),
        bounds(engine, FileRows.of(List.of(file), bench::locate, input.schema())));
  }

  /** DuckDB's dictionaries take -0 and 0 for one value. */
  private boolean hasNegativeZero(SqlEngine engine) {
    String test =
        input.schema().columns().stream()
            .filter(column -> column.type().isFloat())
            .map(
                column ->
                    column.type().list()
                        ? "len(list_filter(%s, lambda x: x = 0 AND signbit(x))) > 0"
                            .formatted(input.name(column))
                        : "%1$s = 0 AND signbit(%1$s)".formatted(input.name(column)))
            .collect(joining(" OR "));
    return !test.isEmpty()
        && !engine.query("SELECT 1 FROM " + input.sql() + " WHERE " + test + " LIMIT 1").isEmpty();
  }

  private DataFile.@Nullable KeyBounds bounds(SqlEngine engine, FileRows output) {
    if (boundsColumn == null) {
      return null;
    }
    String value = DuckSql.asLong(output.name(boundsColumn), boundsColumn.type());
    return engine
        .query(
            "SELECT min(%s), max(%s) FROM %s HAVING count(*) > 0 AND count(*) = count(%s)"
                .formatted(value, value, output.sql(), value))
        .stream()
        .map(
            row ->
                new DataFile.KeyBounds(
                    boundsColumn.name(), Long.parseLong(row.get(0)), Long.parseLong(row.get(1))))
        .findFirst()
        .orElse(null);
  }
}
