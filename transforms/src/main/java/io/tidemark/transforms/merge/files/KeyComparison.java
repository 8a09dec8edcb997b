package io.tidemark.transforms.merge.files;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import java.math.BigInteger;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Work on the keys of the rows that have not been dropped. It reads no other column. */
public final class KeyComparison {
  private final SqlEngine engine;
  private final DroppedRows dropped;
  private final TableSpec spec;
  private final ColumnSql sql;

  public KeyComparison(DroppedRows dropped, TableSpec spec, TableSchema schema) {
    this.engine = dropped.engine();
    this.dropped = dropped;
    this.spec = spec;
    this.sql = new ColumnSql(schema, spec.storedKey(), spec.keyEnforced());
  }

  /** Fails if a key that the source does not enforce occurs twice. */
  public void requireUnique(FileRows rows) {
    if (spec.keyEnforced() || sql.key.isEmpty() || rows.rows() < 2) {
      return;
    }
    List<List<@Nullable String>> repeated =
        engine.query(
            "SELECT %s FROM %s GROUP BY %s HAVING count(*) > 1 LIMIT 1"
                .formatted(
                    sql.describe(sql.key, name -> name),
                    rows.sql(engine, sql.key),
                    sql.names(sql.key)));
    if (!repeated.isEmpty()) {
      throw new TidemarkException(
          "Its key is not unique: several rows have %s. Give --primaryKeys that identify a row, or leave the option out. On SQL Server without snapshots, a row that changes can also be read twice; then run again."
              .formatted(repeated.get(0).get(0)));
    }
  }

  /** Drops the rows whose key is among the others. */
  public void dropShared(FileRows all, FileRows others) {
    if (dropped.remainingCount(others) > 0) {
      FileRows rows = all.mayShareKeysWith(others);
      dropped.add(
          rows,
          "SELECT file, position FROM %s a SEMI JOIN %s b ON %s"
              .formatted(
                  dropped.remaining(rows, sql.key),
                  dropped.remaining(others, sql.key),
                  sql.sameKey()));
    }
  }

  /** Drops the rows whose key is in none of the given files. */
  public void dropAbsent(FileRows rows, FileRows keys) {
    dropAbsent(rows, keys, "true");
  }

  /** The same, within the buckets that the files cover. */
  public void dropAbsent(FileRows all, FileRows keys, Buckets buckets, NavigableSet<Long> ids) {
    FileRows rows = all.only(file -> buckets.mayHoldAny(file, ids));
    dropAbsent(
        rows,
        keys,
        "%s IN (SELECT unnest([%s]::BIGINT[]))"
            .formatted(bucket(buckets), ids.stream().map(String::valueOf).collect(joining(","))));
  }

  private void dropAbsent(FileRows rows, FileRows keys, String within) {
    dropped.add(
        rows,
        "SELECT file, position FROM (SELECT * FROM %s WHERE %s) a ANTI JOIN %s b ON %s"
            .formatted(
                dropped.remaining(rows, sql.key),
                within,
                dropped.remaining(keys, sql.key),
                sql.sameKey()));
  }

  /** Returns, as texts, up to a number of the keys that are in none of the held rows. */
  public List<List<@Nullable String>> missingKeys(List<FileRows> held, FileRows keys, int limit) {
    return keys.rows() == 0
        ? List.of()
        : engine.query(
            "SELECT %s FROM %s a ANTI JOIN %s b ON %s LIMIT %s"
                .formatted(texts(), keys.sql(engine, sql.key), union(held), sql.sameKey(), limit));
  }

  public Map<Long, Buckets.Checksum> checksums(List<FileRows> held, Buckets buckets) {
    return engine
        .query(
            "SELECT %s, count(*), %s FROM %s GROUP BY 1"
                .formatted(
                    bucket(buckets),
                    buckets.sumsHashes() ? "sum(" + hash() + ")" : "0",
                    union(held)))
        .stream()
        .collect(
            Collectors.toMap(
                row -> Long.valueOf(row.get(0)),
                row ->
                    new Buckets.Checksum(Long.parseLong(row.get(1)), new BigInteger(row.get(2)))));
  }

  private String union(List<FileRows> held) {
    // Files that lose no row need no join.
    return held.stream()
        .flatMap(
            rows ->
                Stream.of(
                    rows.only(file -> dropped.count(file) == 0),
                    rows.only(file -> dropped.count(file) > 0)))
        .map(rows -> "SELECT " + sql.names(sql.key) + " FROM " + dropped.remaining(rows, sql.key))
        .collect(joining(" UNION ALL ", "(", ")"));
  }

  private String bucket(Buckets buckets) {
    return buckets.shift() != null
        ? "(%s::BIGINT >> %s)".formatted(sql.name(sql.key.get(0)), buckets.shift())
        : "(%s %% %s)".formatted(hash(), buckets.count());
  }

  /** Where a text differs from the source's, the buckets differ too, and the keys decide. */
  private String hash() {
    return "('0x' || left(sha256(concat_ws('|', %s)), 15))::BIGINT".formatted(texts());
  }

  private String texts() {
    return sql.key.stream()
        .map(
            column ->
                switch (column.type().list() ? ColumnType.Kind.TEXT : column.type().kind()) {
                  case BOOLEAN -> "left(%s::VARCHAR, 1)".formatted(sql.name(column));
                  case BYTES -> "'\\x' || lower(hex(%s))".formatted(sql.name(column));
                  default ->
                      (column.type().scale() > 0
                              && spec.infersType(requireNonNull(column.source())))
                          // The source has not filled the scale with zeros.
                          ? "rtrim(rtrim(%s::VARCHAR, '0'), '.')".formatted(sql.name(column))
                          : sql.name(column) + "::VARCHAR";
                })
        .collect(joining(", "));
  }
}
