package io.tidemark.transforms.sink.bigquery;

import static io.tidemark.transforms.sink.bigquery.client.StagingTables.DELETED;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.merge.RowSet;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.Cursor;
import io.tidemark.transforms.schema.LatestVersion;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.bigquery.client.BigQueryApi;
import io.tidemark.transforms.sink.bigquery.client.BigQuerySql;
import io.tidemark.transforms.sink.bigquery.client.DatasetClient;
import io.tidemark.transforms.sink.bigquery.client.QueryExecutor;
import io.tidemark.transforms.sink.bigquery.client.StagingTables;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import org.jspecify.annotations.Nullable;

/**
 * A row set in BigQuery. New versions and deleted keys gather in one staging table, in which no key
 * occurs twice.
 */
final class BigQueryRowSet implements RowSet {
  private final BigQueryApi api;
  private final QueryExecutor executor;
  private final StagingTables tables;
  private final StagingArea staging;
  private final Layout layout;
  private final TablePlan table;
  private final TableSpec spec;
  private final TableSchema schema;
  private final List<Column> key;
  private final boolean hasStoredRows;
  private final String stored;
  private final String sameKey;
  private final Map<FileRows, String> loaded = new HashMap<>();

  private final List<DataFile> files = new ArrayList<>();

  private StagedTables.Action action = StagedTables.Action.INSERT;
  private @Nullable String changes;
  private DataFile.@Nullable KeyBounds bounds;
  private @Nullable Long heldCount;
  private long rowsStored;
  private long rowsDeleted;

  BigQueryRowSet(
      DatasetClient dataset,
      StagingTables tables,
      StagingArea staging,
      StoredRows storedRows,
      Layout layout,
      TablePlan table) {
    this.api = dataset.api();
    this.executor = dataset.executor();
    this.tables = tables;
    this.staging = staging;
    this.layout = layout;
    this.table = table;
    this.spec = table.spec();
    this.schema = storedRows.drift().schema();
    this.key = schema.forSources(spec.storedKey());
    this.hasStoredRows = storedRows.hasRowsOf(table.label());
    this.stored = storedRows.of(table.label());
    this.sameKey = BigQuerySql.sameKey(spec, key, column -> BigQuerySql.of("t", column));
  }

  /** Returns what the commit must do. */
  StagedTables.Step step() {
    String changed = rowsStored + rowsDeleted == 0 ? null : changes;
    // The bounds cover the keys that were read, but not the deleted ones.
    return new StagedTables.Step(table.label(), action, changed, rowsDeleted == 0 ? bounds : null);
  }

  /** Returns the files whose rows were sent to BigQuery. */
  List<DataFile> files() {
    return files;
  }

  @Override
  public boolean hasStoredRows() {
    return hasStoredRows;
  }

  @Override
  public void removeStored() {
    action = hasStoredRows ? StagedTables.Action.REPLACE : action;
  }

  @Override
  public void addAll(FileRows rows) {
    layout.requireWithinQuota(staging.engine(), rows);
    files.addAll(rows.files());
    rowsStored = rows.rows();
    changes = rowsStored == 0 ? null : loaded(rows);
  }

  @Override
  public void addChanged(FileRows read) {
    // If the whole table was read again, few of its rows may be new, so the quota is not checked.
    if (table.selection().filter() != null) {
      layout.requireWithinQuota(staging.engine(), read);
    }
    files.addAll(read.files());
    action = spec.merges() ? StagedTables.Action.MERGE : action;
    boolean hasIntegerKey = !key.isEmpty() && key.get(0).type().isInteger();
    bounds = hasIntegerKey ? DataFile.boundsOf(read.files(), key.get(0)) : null;
    if (read.rows() > 0) {
      List<Column> copied = schema.forSources(List.copyOf(spec.columns().keySet()));
      String rows = api.sql(loaded(read));
      insertRows(
          "compare",
          key.isEmpty() ? beyondStoredDuplicates(rows, copied) : unequalToLatest(rows, copied));
    }
  }

  @Override
  public long addedRows() {
    return rowsStored;
  }

  @Override
  public long deletedRows() {
    return rowsDeleted;
  }

  private String unequalToLatest(String rows, List<Column> copied) {
    String within = BigQuerySql.within(BigQuerySql.of("t", key.get(0)), bounds);
    // A merged table holds one version of each key.
    String latest = stored;
    if (!spec.merges()) {
      String version = BigQuerySql.of("t", Column.EXTRACTED_AT);
      String isLatest =
          LatestVersion.isOnlyLatest(List.of(BigQuerySql.combined("t", key)), version);
      latest =
          "(SELECT t.* FROM %s t WHERE EXISTS (SELECT 1 FROM %s s WHERE %s)%s QUALIFY %s)"
              .formatted(stored, rows, sameKey, within, isLatest);
    }
    String keyAndRow = BigQuerySql.of("t", key) + ", " + BigQuerySql.combined("t", copied);
    return "%s s LEFT JOIN (SELECT %s AS _tidemark_row FROM %s t WHERE TRUE%s) t ON %s WHERE t._tidemark_row IS DISTINCT FROM %s"
        .formatted(rows, keyAndRow, latest, within, sameKey, BigQuerySql.combined("s", copied));
  }

  /** If n equal rows were read and m are stored, selects the last n - m. */
  private String beyondStoredDuplicates(String rows, List<Column> copied) {
    String row = BigQuerySql.combined("s", copied);
    return ("(SELECT s.*, %s AS _tidemark_row, ROW_NUMBER() OVER (PARTITION BY %s) AS _tidemark_nth"
            + " FROM %s s) s LEFT JOIN (SELECT %s AS _tidemark_row, COUNT(*) AS duplicates FROM"
            + " %s t GROUP BY 1) t ON t._tidemark_row = s._tidemark_row WHERE s._tidemark_nth >"
            + " COALESCE(t.duplicates, 0)")
        .formatted(row, row, rows, BigQuerySql.combined("t", copied), stored);
  }

  @Override
  public long countAddedUpTo(Cursor cursor, long below) {
    String test;
    if (cursor.type().isTemporal()) {
      // A row whose last-updated value is NULL holds the time of its extraction instead.
      String updated = BigQuerySql.of("s", Column.LAST_UPDATED);
      test =
          "UNIX_MICROS(%1$s) <= %2$s OR %1$s = %3$s"
              .formatted(updated, cursor.toMicros(below), BigQuerySql.of("s", Column.EXTRACTED_AT));
    } else {
      String updated = BigQuerySql.of("s", requireNonNull(schema.forSource(cursor.column())));
      test = "%1$s <= %2$s OR %1$s IS NULL".formatted(updated, below);
    }
    String sql =
        "SELECT COUNT(*) FROM %s s WHERE NOT s.%s AND (%s)".formatted(changes(), DELETED, test);
    return executor.queryLong("compare", sql);
  }

  private void insertRows(String kind, String from) {
    heldCount = null;
    String names = BigQuerySql.names(schema.columns());
    String sql =
        "INSERT INTO %s (%s, %s) SELECT %s, FALSE FROM %s"
            .formatted(changes(), names, DELETED, BigQuerySql.of("s", schema.columns()), from);
    rowsStored += executor.execute(kind, sql);
  }

  /** Marks the stored keys that meet a condition and are not among the given ones. */
  private void markDeleted(FileRows sourceKeys, String condition) {
    String into = "%s (%s, %s)".formatted(changes(), BigQuerySql.names(key), DELETED);
    String absent = notIn(api.sql(loaded(sourceKeys)), "s") + " AND " + notIn(changes(), "s");
    String sql =
        "INSERT INTO %s SELECT %s, TRUE FROM %s t WHERE %s%s"
            .formatted(into, BigQuerySql.of("t", key), stored, absent, condition);
    long marked = executor.execute("deletes", sql);
    rowsDeleted += marked;
    heldCount = heldCount == null ? null : Long.valueOf(heldCount - marked);
  }

  private String notIn(String relation, String alias) {
    return "NOT EXISTS (SELECT 1 FROM %s %s WHERE %s)".formatted(relation, alias, sameKey);
  }

  /** Returns a relation of the keys that the table would hold after the commit. */
  private String held() {
    if (rowsStored + rowsDeleted == 0) {
      return stored;
    }
    String unchanged =
        "SELECT %s FROM %s t WHERE %s"
            .formatted(BigQuerySql.of("t", key), stored, notIn(changes(), "s"));
    return "(%s UNION ALL SELECT %s FROM %s s WHERE NOT s.%s)"
        .formatted(unchanged, BigQuerySql.of("s", key), changes(), DELETED);
  }

  /** A first load has no stored table to query, and its staging table cannot mark deleted keys. */
  @Override
  public boolean canCompareKeys() {
    return action == StagedTables.Action.MERGE;
  }

  @Override
  public long count() {
    if (heldCount == null) {
      heldCount = executor.queryLong("keys", "SELECT COUNT(*) FROM %s t".formatted(held()));
    }
    return heldCount;
  }

  @Override
  public DataFile.@Nullable KeyBounds bounds(Column first) {
    if (!first.type().isInteger()) {
      return null;
    }
    String sql =
        "SELECT MIN(%1$s), MAX(%1$s) FROM %2$s t".formatted(BigQuerySql.of("t", first), held());
    @Nullable Object[] ends = executor.query("keys", sql).get(0);
    return (ends[0] instanceof Long least && ends[1] instanceof Long most)
        ? new DataFile.KeyBounds(first.name(), least, most)
        : null;
  }

  @Override
  public Map<Long, Buckets.Checksum> checksums(Buckets buckets) {
    String sum =
        buckets.sumsHashes()
            ? "SUM(CAST(%s AS NUMERIC))".formatted(BigQuerySql.hash("t", key))
            : "0";
    String sql =
        "SELECT %s, COUNT(*), %s FROM %s t GROUP BY 1"
            .formatted(BigQuerySql.bucket("t", key, buckets), sum, held());
    Map<Long, Buckets.Checksum> checksums = new HashMap<>();
    for (@Nullable Object[] row : executor.query("keys", sql)) {
      var hashes = new BigDecimal(String.valueOf(row[2])).toBigIntegerExact();
      checksums.put((Long) row[0], new Buckets.Checksum((Long) requireNonNull(row[1]), hashes));
    }
    return checksums;
  }

  @Override
  public void deleteAbsent(FileRows sourceKeys) {
    markDeleted(sourceKeys, "");
  }

  @Override
  public void deleteAbsent(FileRows sourceKeys, Buckets buckets, NavigableSet<Long> ids) {
    // Written as distances from the first id, even all ids fit BigQuery's 1 MB limit on a query.
    String distances =
        ids.stream().map(id -> Long.toString(id - ids.first())).collect(joining(","));
    String bucket = BigQuerySql.bucket("t", key, buckets);
    markDeleted(
        sourceKeys, " AND %s - (%s) IN UNNEST([%s])".formatted(bucket, ids.first(), distances));
  }

  @Override
  public List<List<@Nullable String>> missingKeys(FileRows sourceKeys, int limit) {
    List<List<@Nullable String>> keys = new ArrayList<>();
    if (sourceKeys.rows() > 0) {
      String from = api.sql(loaded(sourceKeys));
      String sql =
          "SELECT %s FROM %s s WHERE %s LIMIT %s"
              .formatted(BigQuerySql.texts("s", key), from, notIn(held(), "t"), limit);
      executor.scan(
          "keys", sql, row -> keys.add(Arrays.stream(row).map(String.class::cast).toList()));
    }
    return keys;
  }

  @Override
  public void addMissing(FileRows fetched) {
    files.addAll(fetched.files());
    bounds = null;
    String rows = api.sql(loaded(fetched));
    insertRows(
        "missing", rows + " s WHERE " + notIn(stored, "t") + " AND " + notIn(changes(), "t"));
  }

  /** Returns the name of a staging table with the rows, which are loaded on the first call. */
  private String loaded(FileRows rows) {
    return loaded.computeIfAbsent(rows, each -> tables.load(staging, each));
  }

  /** Returns the staging table of changes, for SQL. The first call creates it. */
  private String changes() {
    if (changes == null) {
      changes = tables.create(schema);
    }
    return api.sql(changes);
  }
}
