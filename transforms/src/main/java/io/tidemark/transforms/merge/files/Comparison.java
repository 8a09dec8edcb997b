package io.tidemark.transforms.merge.files;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.Cursor;
import io.tidemark.transforms.schema.LatestVersion;
import io.tidemark.transforms.schema.TableSpec;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Compares the rows that a run has read with those already stored. */
public final class Comparison {
  private final SqlEngine engine;
  private final DroppedRows dropped;
  private final FileRows read;
  private final TableSpec spec;
  private final ColumnSql sql;
  private final List<Column> copied;

  /** Notes in {@code dropped} which of the rows read are to go. */
  public Comparison(DroppedRows dropped, TableSpec spec, FileRows read) {
    this.engine = dropped.engine();
    this.dropped = dropped;
    this.read = read;
    this.spec = spec;
    this.sql = new ColumnSql(read.schema(), spec.storedKey(), spec.keyEnforced());
    this.copied = read.schema().forSources(List.copyOf(spec.columns().keySet()));
  }

  /**
   * Drops each row read that equals the latest stored version of its key or, with no key, a twin.
   */
  public void dropUnchanged(FileRows allStored) {
    FileRows stored = allStored.mayShareKeysWith(read);
    FileRows alike = stored.files().isEmpty() ? stored : mayHaveEqualRows(stored);
    if (!alike.files().isEmpty()) {
      dropped.add(read, sql.key.isEmpty() ? storedDuplicates(alike) : equalToLatest(stored, alike));
    }
  }

  /** Looks at a few columns first. A changed row usually has a new stamp, and then that is all. */
  private FileRows mayHaveEqualRows(FileRows stored) {
    Cursor cursor = spec.cursor();
    List<Column> telling =
        Stream.concat(
                sql.key.stream(),
                copied.stream()
                    .filter(column -> cursor != null && cursor.column().equals(column.source())))
            .distinct()
            .toList();
    Set<DataFile> files =
        engine
            .query(
                "SELECT DISTINCT file FROM %s a SEMI JOIN %s b ON %s"
                    .formatted(
                        stored.sql(engine, telling), read.sql(engine, telling), sql.same(telling)))
            .stream()
            .map(row -> stored.files().get(Integer.parseInt(row.get(0))))
            .collect(Collectors.toSet());
    return stored.only(files::contains);
  }

  private String equalToLatest(FileRows stored, FileRows alike) {
    List<Column> version = sql.keyAnd(Column.EXTRACTED_AT);
    // A merged table holds one version of each key.
    String latest =
        spec.merges()
            ? "(SELECT * FROM %s a SEMI JOIN %s b ON %s)"
                .formatted(alike.sql(engine), read.sql(engine, sql.key), sql.sameKey())
            : "(SELECT * FROM %s a SEMI JOIN (SELECT * FROM %s a SEMI JOIN %s b ON %s QUALIFY %s) b ON %s)"
                .formatted(
                    alike.sql(engine),
                    stored.sql(engine, version),
                    read.sql(engine, sql.key),
                    sql.sameKey(),
                    LatestVersion.isOnlyLatest(sql.keyValues(), sql.name(Column.EXTRACTED_AT)),
                    sql.same(version));
    return "SELECT file, position FROM %s a SEMI JOIN %s b ON %s"
        .formatted(dropped.remaining(read), latest, sql.same(copied));
  }

  /** Of n equal rows read and m stored, the first m are the stored ones. */
  private String storedDuplicates(FileRows stored) {
    return """
    SELECT file, position
    FROM (SELECT *, row_number() OVER (PARTITION BY %s) AS nth FROM (SELECT %s, file, position FROM %s)) a
    JOIN (SELECT %s, count(*) AS duplicates FROM %s a SEMI JOIN %s b ON %s GROUP BY ALL) b ON %s AND nth <= duplicates\
    """
        .formatted(
            sql.names(copied),
            sql.exact(copied),
            read.sql(engine),
            sql.exact(copied),
            stored.sql(engine),
            read.sql(engine),
            sql.same(copied),
            sql.same(copied));
  }

  /** Counts the rows that stay and whose stamp is NULL or at most the given one. */
  public long countUpdatedUpTo(Cursor cursor, long value) {
    String column =
        sql.name(
            cursor.type().isTemporal()
                ? Column.LAST_UPDATED
                : requireNonNull(read.schema().forSource(cursor.column())));
    String test =
        cursor.type().isTemporal()
            ? "epoch_us(%s) <= %s OR %s = %s"
                .formatted(column, cursor.toMicros(value), column, sql.name(Column.EXTRACTED_AT))
            : "%s::BIGINT <= %s OR %s IS NULL".formatted(column, value, column);
    return engine.queryLong("SELECT count(*) FROM " + dropped.remaining(read) + " WHERE " + test);
  }
}
