package io.tidemark.transforms.sink.bigquery;

import static io.tidemark.transforms.sink.bigquery.client.StagingTables.DELETED;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.merge.DeleteDetector;
import io.tidemark.transforms.merge.HeldKeys;
import io.tidemark.transforms.merge.SourceLookup;
import io.tidemark.transforms.merge.files.DroppedRows;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.merge.files.KeyComparison;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.Receipt;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.Cursor;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.LoadedTable;
import io.tidemark.transforms.sink.StagedTables;
import io.tidemark.transforms.sink.bigquery.client.BigQuerySql;
import io.tidemark.transforms.sink.bigquery.client.DatasetClient;
import io.tidemark.transforms.sink.bigquery.client.StagingTables;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Works out, in BigQuery, what one source's rows change. New versions and deleted keys gather in
 * one staging table, in which no key occurs twice.
 */
final class SourceChanges implements HeldKeys {
  private final DatasetClient dataset;
  private final StagingTables tables;
  private final StagingArea staging;
  private final LoadedTable load;
  private final TablePlan table;
  private final TableSpec spec;
  private final TableSchema schema;
  private final List<Column> key;
  private final StoredRows storedRows;
  private final String stored;
  private final String sameKey;
  private final Map<FileRows, String> loaded = new HashMap<>();

  private @Nullable String changes;
  private DataFile.@Nullable KeyBounds bounds;
  private @Nullable Long heldCount;
  private long rowsStored;
  private long rowsDeleted;
  private long guardOnlyRows;
  private List<DataFile> fetchedLater = List.of();

  SourceChanges(
      DatasetClient dataset,
      StagingTables tables,
      StagingArea staging,
      StoredRows storedRows,
      LoadedTable load) {
    this.dataset = dataset;
    this.tables = tables;
    this.staging = staging;
    this.load = load;
    this.table = load.table();
    this.spec = table.spec();
    this.schema = storedRows.drift().schema();
    this.key = schema.forSources(spec.storedKey());
    this.storedRows = storedRows;
    this.stored = storedRows.of(table.label());
    this.sameKey = BigQuerySql.sameKey(spec, key, column -> BigQuerySql.of("t", column));
    this.guardOnlyRows = load.receipts().stream().mapToLong(Receipt::guardOnly).sum();
  }

  /** Loads the rows that were read, and returns what the commit must do. */
  StagedTables.Step stage(SourceLookup source, Layout layout) {
    FileRows read = FileRows.of(LoadedTable.files(load.receipts()), staging::locate, schema);
    boolean hasStored = storedRows.hasRowsOf(table.label());
    boolean compares = hasStored && spec.storesChanges() && !table.storing().replaces();
    if (spec.storesChanges()) {
      new KeyComparison(new DroppedRows(staging.engine()), spec, schema).requireUnique(read);
    }
    // Of a table that is read again whole, few rows may be new.
    if (!compares || table.selection().filter() != null) {
      layout.requireWithinQuota(staging.engine(), read);
    }
    if (!compares) {
      rowsStored = read.rows();
      return new StagedTables.Step(
          table.label(),
          (hasStored && table.storing().replaces())
              ? StagedTables.Action.REPLACE
              : StagedTables.Action.INSERT,
          rowsStored == 0 ? null : loaded(read),
          null);
    }

    bounds =
        (!key.isEmpty() && key.get(0).type().isInteger())
            ? DataFile.boundsOf(read.files(), key.get(0))
            : null;
    if (read.rows() > 0) {
      keepChanged(read);
    }
    if (spec.merges() && table.selection().filter() == null && table.storing().detectsDeletes()) {
      markDeleted(read, "");
    }
    if (table.needsKeyCheck()) {
      fetchedLater = new DeleteDetector(staging, source, table, schema).afterChanges(this);
    }
    return new StagedTables.Step(
        table.label(),
        spec.merges() ? StagedTables.Action.MERGE : StagedTables.Action.INSERT,
        rowsStored + rowsDeleted == 0 ? null : changes,
        bounds);
  }

  /** Returns the files whose rows were sent to BigQuery. */
  List<DataFile> files() {
    return Stream.concat(LoadedTable.files(load.receipts()).stream(), fetchedLater.stream())
        .toList();
  }

  TableReport report() {
    return load.report(
        fetchedLater.stream().mapToLong(DataFile::rows).sum(),
        rowsStored,
        rowsDeleted,
        guardOnlyRows,
        storedRows.drift().changes());
  }

  private void keepChanged(FileRows read) {
    List<Column> copied = schema.forSources(List.copyOf(spec.columns().keySet()));
    String rows = sql(loaded(read));
    insertRows(
        "compare",
        key.isEmpty() ? beyondStoredDuplicates(rows, copied) : unequalToLatest(rows, copied));
    if (guardOnlyRows > 0 && rowsStored < read.rows()) {
      guardOnlyRows = rowsStored == 0 ? 0 : Math.min(guardOnlyRows, countUpdatedBelowFilter());
    }
  }

  private String unequalToLatest(String rows, List<Column> copied) {
    String within = BigQuerySql.within(BigQuerySql.of("t", key.get(0)), bounds);
    // A merged table holds one version of each key.
    String latest =
        spec.merges()
            ? stored
            : "(SELECT t.* FROM %s t WHERE EXISTS (SELECT 1 FROM %s s WHERE %s)%s QUALIFY ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s DESC) = 1)"
                .formatted(
                    stored,
                    rows,
                    sameKey,
                    within,
                    BigQuerySql.combined("t", key),
                    BigQuerySql.of("t", Column.EXTRACTED_AT));
    return "%s s LEFT JOIN (SELECT %s, %s AS _tidemark_row FROM %s t WHERE TRUE%s) t ON %s WHERE t._tidemark_row IS DISTINCT FROM %s"
        .formatted(
            rows,
            BigQuerySql.of("t", key),
            BigQuerySql.combined("t", copied),
            latest,
            within,
            sameKey,
            BigQuerySql.combined("s", copied));
  }

  /** Of n equal rows read and m stored, the first m are the stored ones. */
  private String beyondStoredDuplicates(String rows, List<Column> copied) {
    String row = BigQuerySql.combined("s", copied);
    return ("(SELECT s.*, %s AS _tidemark_row, ROW_NUMBER() OVER (PARTITION BY %s) AS _tidemark_nth"
            + " FROM %s s) s LEFT JOIN (SELECT %s AS _tidemark_row, COUNT(*) AS twins FROM %s t"
            + " GROUP BY 1) t ON t._tidemark_row = s._tidemark_row WHERE s._tidemark_nth >"
            + " COALESCE(t.twins, 0)")
        .formatted(row, row, rows, BigQuerySql.combined("t", copied), stored);
  }

  private long countUpdatedBelowFilter() {
    Cursor cursor = requireNonNull(spec.cursor());
    long below = requireNonNull(table.selection().guardedBelow());
    String test =
        cursor.type().isTemporal()
            ? "UNIX_MICROS(%1$s) <= %2$s OR %1$s = %3$s"
                .formatted(
                    BigQuerySql.of("s", Column.LAST_UPDATED),
                    cursor.toMicros(below),
                    BigQuerySql.of("s", Column.EXTRACTED_AT))
            : "%1$s <= %2$s OR %1$s IS NULL"
                .formatted(
                    BigQuerySql.of("s", requireNonNull(schema.forSource(cursor.column()))), below);
    return dataset
        .executor()
        .queryLong("compare", "SELECT COUNT(*) FROM %s s WHERE %s".formatted(changes(), test));
  }

  private void insertRows(String kind, String from) {
    heldCount = null;
    rowsStored +=
        dataset
            .executor()
            .execute(
                kind,
                "INSERT INTO %s (%s, %s) SELECT %s, FALSE FROM %s"
                    .formatted(
                        changes(),
                        BigQuerySql.names(schema.columns()),
                        DELETED,
                        BigQuerySql.of("s", schema.columns()),
                        from));
  }

  /** Marks the stored keys that meet a condition and are not among the given ones. */
  private void markDeleted(FileRows sourceKeys, String condition) {
    long marked =
        dataset
            .executor()
            .execute(
                "deletes",
                "INSERT INTO %s (%s, %s) SELECT %s, TRUE FROM %s t WHERE %s AND %s%s"
                    .formatted(
                        changes(),
                        BigQuerySql.names(key),
                        DELETED,
                        BigQuerySql.of("t", key),
                        stored,
                        notIn(sql(loaded(sourceKeys)), "s"),
                        notIn(changes(), "s"),
                        condition));
    rowsDeleted += marked;
    heldCount = heldCount == null ? null : Long.valueOf(heldCount - marked);
    bounds = marked > 0 ? null : bounds;
  }

  private String notIn(String relation, String alias) {
    return "NOT EXISTS (SELECT 1 FROM %s %s WHERE %s)".formatted(relation, alias, sameKey);
  }

  /** Returns a relation of the keys that the table would hold after the commit. */
  private String held() {
    return rowsStored + rowsDeleted == 0
        ? stored
        : "(SELECT %s FROM %s t WHERE %s UNION ALL SELECT %s FROM %s s WHERE NOT s.%s)"
            .formatted(
                BigQuerySql.of("t", key),
                stored,
                notIn(changes(), "s"),
                BigQuerySql.of("s", key),
                changes(),
                DELETED);
  }

  @Override
  public long count() {
    if (heldCount == null) {
      heldCount =
          dataset.executor().queryLong("keys", "SELECT COUNT(*) FROM %s t".formatted(held()));
    }
    return heldCount;
  }

  @Override
  public DataFile.@Nullable KeyBounds bounds(Column first) {
    if (!first.type().isInteger()) {
      return null;
    }
    @Nullable Object[] ends =
        dataset
            .executor()
            .query(
                "keys",
                "SELECT MIN(%1$s), MAX(%1$s) FROM %2$s t"
                    .formatted(BigQuerySql.of("t", first), held()))
            .get(0);
    return (ends[0] instanceof Long least && ends[1] instanceof Long most)
        ? new DataFile.KeyBounds(first.name(), least, most)
        : null;
  }

  @Override
  public Map<Long, Buckets.Checksum> checksums(Buckets buckets) {
    Map<Long, Buckets.Checksum> checksums = new HashMap<>();
    dataset
        .executor()
        .scan(
            "keys",
            "SELECT %s, COUNT(*), %s FROM %s t GROUP BY 1"
                .formatted(
                    BigQuerySql.bucket("t", key, buckets),
                    buckets.sumsHashes()
                        ? "SUM(CAST(%s AS NUMERIC))".formatted(BigQuerySql.hash("t", key))
                        : "0",
                    held()),
            row ->
                checksums.put(
                    (Long) row[0],
                    new Buckets.Checksum(
                        (Long) requireNonNull(row[1]),
                        new BigDecimal(String.valueOf(row[2])).toBigIntegerExact())));
    return checksums;
  }

  @Override
  public void dropAbsent(FileRows sourceKeys, Buckets buckets, NavigableSet<Long> ids) {
    // As distances from the first, even all of them fit a query's megabyte.
    markDeleted(
        sourceKeys,
        " AND %s - (%s) IN UNNEST([%s])"
            .formatted(
                BigQuerySql.bucket("t", key, buckets),
                ids.first(),
                ids.stream().map(id -> Long.toString(id - ids.first())).collect(joining(","))));
  }

  @Override
  public List<List<@Nullable String>> lacking(FileRows sourceKeys, int limit) {
    List<List<@Nullable String>> keys = new ArrayList<>();
    if (sourceKeys.rows() > 0) {
      dataset
          .executor()
          .scan(
              "keys",
              "SELECT %s FROM %s s WHERE %s LIMIT %s"
                  .formatted(
                      BigQuerySql.texts("s", key),
                      sql(loaded(sourceKeys)),
                      notIn(held(), "t"),
                      limit),
              row -> keys.add(Arrays.stream(row).map(value -> (String) value).toList()));
    }
    return keys;
  }

  @Override
  public void add(FileRows fetched) {
    new KeyComparison(new DroppedRows(staging.engine()), spec, schema).requireUnique(fetched);
    bounds = null;
    insertRows(
        "missing",
        "%s s WHERE %s AND %s"
            .formatted(sql(loaded(fetched)), notIn(stored, "t"), notIn(changes(), "t")));
  }

  private String loaded(FileRows rows) {
    return loaded.computeIfAbsent(rows, each -> tables.load(staging, each));
  }

  private String changes() {
    if (changes == null) {
      changes = tables.create(schema);
    }
    return sql(changes);
  }

  private String sql(String name) {
    return dataset.api().sql(name);
  }
}
