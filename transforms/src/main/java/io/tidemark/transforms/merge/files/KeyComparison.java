package io.tidemark.transforms.merge.files;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import java.math.BigInteger;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Compares the keys of the rows that have not been dropped. It reads no other column. */
public final class KeyComparison {
  /** Fewer keys, or few beside the other side's, are joined at once. */
  private static final long DIGESTS_FROM_ROWS = 1000;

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
    String example = sql.describe(sql.key, name -> name);
    List<List<@Nullable String>> repeated =
        engine.query(
            "SELECT %s FROM %s GROUP BY %s HAVING count(*) > 1 LIMIT 1"
                .formatted(example, rows.sql(engine, sql.key), sql.names(sql.key)));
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
      String query = "SELECT file, position FROM %s a SEMI JOIN %s b ON %s";
      dropped.add(rows, query.formatted(keysOf(rows), keysOf(others), sql.sameKey()));
    }
  }

  /** Drops the rows whose key is in none of the given files. */
  public void dropAbsent(FileRows rows, FileRows keys) {
    if (rows.rows() < Math.max(DIGESTS_FROM_ROWS, keys.rows() / 4)) {
      dropAbsent(rows, keysOf(keys), "true");
      return;
    }
    Digests.Differing differing =
        Digests.compare(engine, sql, sql.key, keysOf(rows), keysOf(keys), rows.rows());
    if (differing.firstRows() > 0) {
      dropAbsent(rows, differing.of(keysOf(keys)), differing.condition());
    }
  }

  /** The same, among the keys that a comparison has been narrowed to. */
  public void dropAbsent(FileRows rows, Comparison.Narrowed keys) {
    dropAbsent(rows, keysOf(keys.rows()), keys.condition());
  }

  /** The same, within the buckets that the files cover. */
  public void dropAbsent(FileRows all, FileRows keys, Buckets buckets, NavigableSet<Long> ids) {
    if (buckets.equals(Buckets.ONE)) {
      dropAbsent(all, keys);
      return;
    }
    FileRows rows = all.only(file -> buckets.mayHoldAny(file, ids));
    String list = ids.stream().map(String::valueOf).collect(joining(","));
    dropAbsent(
        rows,
        keysOf(keys),
        "%s IN (SELECT unnest([%s]::BIGINT[]))".formatted(bucket(buckets), list));
  }

  private void dropAbsent(FileRows rows, String keys, String within) {
    String query = "SELECT file, position FROM (SELECT * FROM %s WHERE %s) a ANTI JOIN %s b ON %s";
    dropped.add(rows, query.formatted(keysOf(rows), within, keys, sql.sameKey()));
  }

  private String keysOf(FileRows rows) {
    return dropped.remaining(rows, sql.key);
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
    String sum = buckets.sumsHashes() ? "sum(" + hash() + ")" : "0";
    String query =
        "SELECT %s, count(*), %s FROM %s GROUP BY 1".formatted(bucket(buckets), sum, union(held));
    Map<Long, Buckets.Checksum> checksums = new HashMap<>();
    for (List<@Nullable String> row : engine.query(query)) {
      var checksum = new Buckets.Checksum(Long.parseLong(row.get(1)), new BigInteger(row.get(2)));
      checksums.put(Long.valueOf(row.get(0)), checksum);
    }
    return checksums;
  }

  private String union(List<FileRows> held) {
    // Files that lose no row need no join.
    String select = "SELECT " + sql.names(sql.key) + " FROM ";
    StringJoiner union = new StringJoiner(" UNION ALL ", "(", ")");
    for (FileRows rows : held) {
      union.add(select + keysOf(rows.only(file -> dropped.count(file) == 0)));
      union.add(select + keysOf(rows.only(file -> dropped.count(file) > 0)));
    }
    return union.toString();
  }

  private String bucket(Buckets buckets) {
    return buckets.shift() != null
        ? "(%s::BIGINT >> %s)".formatted(sql.name(sql.key.get(0)), buckets.shift())
        : "(%s %% %s)".formatted(hash(), buckets.count());
  }

  /**
   * Hashes a key's text. If the source spells a value differently, its bucket only seems to differ,
   * and the comparison of the keys themselves then finds no difference.
   */
  private String hash() {
    return "('0x' || left(sha256(concat_ws('|', %s)), 15))::BIGINT".formatted(texts());
  }

  private String texts() {
    return sql.key.stream().map(this::text).collect(joining(", "));
  }

  private String text(Column column) {
    String name = sql.name(column);
    return switch (column.type().list() ? ColumnType.Kind.TEXT : column.type().kind()) {
      case BOOLEAN -> "left(%s::VARCHAR, 1)".formatted(name);
      case BYTES -> "'\\x' || lower(hex(%s))".formatted(name);
      // Where the scale was inferred, the source has not filled it with zeros.
      default ->
          (column.type().scale() > 0 && spec.infersType(requireNonNull(column.source())))
              ? "rtrim(rtrim(%s::VARCHAR, '0'), '.')".formatted(name)
              : name + "::VARCHAR";
    };
  }
}
