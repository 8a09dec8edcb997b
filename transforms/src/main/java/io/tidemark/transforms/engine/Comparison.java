package io.tidemark.transforms.engine;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.Stamp;
import io.tidemark.transforms.schema.TableSpec;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares the rows that a run has read with those already stored. */
public final class Comparison {
  private final SqlEngine engine;
  private final DroppedRows dropped;
  private final FileRows read;
  private final TableSpec spec;
  private final List<Column> key;
  private final List<Column> copied;

  /** Compares the rows of at least one file, and notes what is to go in {@code dropped}. */
  public Comparison(SqlEngine engine, DroppedRows dropped, TableSpec spec, FileRows read) {
    this.engine = engine;
    this.dropped = dropped;
    this.read = read;
    this.spec = spec;
    this.key = read.schema().forSources(spec.storedKey());
    this.copied = read.schema().forSources(List.copyOf(spec.columns().keySet()));
  }

  /** Fails if a key that the source does not enforce occurs twice. */
  public void requireUniqueKey() {
    if (spec.keyEnforced() || key.isEmpty()) {
      return;
    }
    for (List<@Nullable String> row :
        engine.query(
            "SELECT %s FROM %s GROUP BY %s HAVING count(*) > 1 LIMIT 1"
                .formatted(each(key, name -> name + "::VARCHAR"), read.sql(), names(key)))) {
      throw new TidemarkException(
          "Its key is not unique: several rows have %s. Give --primaryKeys that identify a row, or leave the option out."
              .formatted(
                  IntStream.range(0, key.size())
                      .mapToObj(
                          i -> key.get(i).source() + "=" + requireNonNullElse(row.get(i), "NULL"))
                      .collect(joining(", "))));
    }
  }

  /**
   * Drops each row read that equals the latest stored version of its key or, with no key, a twin.
   */
  public void dropUnchanged(FileRows allStored) {
    FileRows stored =
        allStored.only(file -> read.files().stream().anyMatch(file::mayShareKeysWith));
    if (stored.files().isEmpty() || !mayHaveEqualRows(stored)) {
      return;
    }
    dropped.add(read, key.isEmpty() ? storedTwins(stored) : equalToLatest(stored));
  }

  /** Looks at a few columns first. A changed row usually has a new stamp, and then that is all. */
  private boolean mayHaveEqualRows(FileRows stored) {
    Stamp stamp = spec.stamp();
    List<Column> telling =
        Stream.concat(
                key.stream(),
                copied.stream()
                    .filter(column -> stamp != null && stamp.column().equals(column.source())))
            .distinct()
            .toList();
    return telling.isEmpty()
        || !engine
            .query(
                "SELECT 1 FROM %s a SEMI JOIN %s b ON %s LIMIT 1"
                    .formatted(stored.sql(), read.sql(), same(telling)))
            .isEmpty();
  }

  private String equalToLatest(FileRows stored) {
    String version = read.name(Column.EXTRACTED_AT);
    String latest =
        "(SELECT %s, max(%s) AS version FROM %s a SEMI JOIN %s b ON %s GROUP BY ALL)"
            .formatted(names(key), version, stored.sql(), read.sql(), same(key));
    return "SELECT file, position FROM %s a SEMI JOIN (SELECT * FROM %s a SEMI JOIN %s b ON %s AND a.%s = b.version) b ON %s"
        .formatted(read.sql(), stored.sql(), latest, same(key), version, same(copied));
  }

  /** Of n equal rows read and m stored, the first m are the stored ones. */
  private String storedTwins(FileRows stored) {
    String values =
        copied.stream()
            .map(
                column ->
                    DuckSql.exact(read.name(column), column.type()) + " AS " + read.name(column))
            .collect(joining(", "));
    return """
    SELECT file, position
    FROM (SELECT *, row_number() OVER (PARTITION BY %s) AS nth FROM (SELECT %s, file, position FROM %s)) a
    JOIN (SELECT %s, count(*) AS twins FROM %s a SEMI JOIN %s b ON %s GROUP BY ALL) b ON %s AND nth <= twins\
    """
        .formatted(
            names(copied),
            values,
            read.sql(),
            values,
            stored.sql(),
            read.sql(),
            same(copied),
            same(copied));
  }

  /** Counts the rows that stay and whose stamp is NULL or at most the given one. */
  public long countStampedUpTo(Stamp stamp, long value) {
    String column =
        read.name(
            stamp.type().isTemporal()
                ? Column.LAST_UPDATED
                : requireNonNull(read.schema().forSource(stamp.column())));
    String test =
        stamp.type().isTemporal()
            ? "epoch_us(%s) <= %s OR %s = %s"
                .formatted(column, stamp.toMicros(value), column, read.name(Column.EXTRACTED_AT))
            : "%s::BIGINT <= %s OR %s IS NULL".formatted(column, value, column);
    return engine.queryLong("SELECT count(*) FROM " + dropped.remaining(read) + " WHERE " + test);
  }

  /** Returns a join condition between relations a and b. */
  private String same(List<Column> columns) {
    return columns.stream()
        .map(
            column -> {
              // Plain equality lets the engine skip row groups by the other side's bounds.
              String operator =
                  (spec.keyEnforced() && key.contains(column)) ? " = " : " IS NOT DISTINCT FROM ";
              return DuckSql.exact("a." + read.name(column), column.type())
                  + operator
                  + DuckSql.exact("b." + read.name(column), column.type());
            })
        .collect(joining(" AND "));
  }

  private String names(List<Column> columns) {
    return each(columns, name -> name);
  }

  private String each(List<Column> columns, UnaryOperator<String> expression) {
    return columns.stream().map(read::name).map(expression).collect(joining(", "));
  }
}
