package io.tidemark.transforms.merge.files;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.engine.DuckSql;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Compares a source's rows with a target's, value by value. */
public final class Differences {
  private static final int EXAMPLES = 20;
  private static final int COLUMNS_THAT_NAME_A_ROW = 4;

  /** How a key differs. */
  public enum Kind {
    MISSING,
    EXTRA,
    DIFFERENT,
    REPEATED
  }

  /**
   * Keys that differ in the same way.
   *
   * @param explained whether the source's row was written since the last run or, for an extra row,
   *     whether its file is as it was committed
   * @param examples the first few, with the columns that differ
   */
  public record Group(Kind kind, boolean explained, long rows, List<String> examples) {}

  private final DroppedRows dropped;
  private final ColumnSql sql;
  private final List<Column> copied;
  private final List<Column> identity;
  private final boolean keyEnforced;

  public Differences(DroppedRows dropped, TableSpec spec, TableSchema schema) {
    this.dropped = dropped;
    this.keyEnforced = spec.keyEnforced();
    this.sql = new ColumnSql(schema, spec.storedKey(), /* keyEnforced= */ false);
    this.copied = schema.forSources(List.copyOf(spec.columns().keySet()));
    this.identity = sql.key.isEmpty() ? copied : sql.key;
  }

  /**
   * Returns every difference, in groups.
   *
   * @param changed the keys of the rows that were written since the last run
   * @param intactFiles how many of the target's files, from the first, are as they were committed
   */
  public List<Group> find(FileRows source, FileRows target, FileRows changed, int intactFiles) {
    Digests.Differing narrowed =
        Digests.compare(
            dropped.engine(),
            sql,
            copied,
            dropped.remaining(source),
            dropped.remaining(target),
            source.rows());
    if (narrowed.buckets() == 0 && (keyEnforced || sql.key.isEmpty())) {
      return List.of();
    }
    String sourceRows = narrowed.of(dropped.remaining(source));
    String targetRows = narrowed.of(dropped.remaining(target));
    StringJoiner differing = new StringJoiner(", ");
    for (Column column : copied) {
      String same = sql.same(List.of(column));
      differing.add(
          "CASE WHEN NOT (%s) THEN %s END".formatted(same, DuckSql.literal(column.name())));
    }
    List<Column> naming =
        sql.key.isEmpty() ? copied.stream().limit(COLUMNS_THAT_NAME_A_ROW).toList() : sql.key;
    String differences =
        """
        SELECT CASE WHEN b.file IS NULL THEN 'MISSING' WHEN a.file IS NULL THEN 'EXTRA' ELSE 'DIFFERENT' END AS kind, b.file AS file,
          %s || CASE WHEN a.file IS NULL OR b.file IS NULL THEN '' ELSE ' (' || concat_ws(', ', %s) || ')' END AS example, %s
        FROM %s a FULL JOIN %s b ON %s
        WHERE a.file IS NULL OR b.file IS NULL OR NOT (%s)\
        """
            .formatted(
                sql.describe(naming, name -> "coalesce(a.%s, b.%s)".formatted(name, name)),
                differing,
                identity.stream()
                    .map(sql::name)
                    .map(name -> "coalesce(a.%s, b.%s) AS %s".formatted(name, name, name))
                    .collect(joining(", ")),
                numbered(sourceRows),
                numbered(targetRows),
                sql.same(identity) + (sql.key.isEmpty() ? " AND a.nth = b.nth" : ""),
                sql.same(copied));
    String explained =
        "SELECT kind, CASE kind WHEN 'EXTRA' THEN a.file < %s ELSE b.found IS NOT NULL END AS explained, example FROM (%s) a LEFT JOIN (SELECT DISTINCT %s, true AS found FROM %s) b ON %s"
            .formatted(
                intactFiles,
                differences,
                sql.exact(identity),
                changed.sql(dropped.engine()),
                sql.same(identity));
    String repeated = "";
    if (!sql.key.isEmpty()) {
      String example = sql.describe(sql.key, name -> name);
      repeated =
          " UNION ALL SELECT 'REPEATED', false, %s FROM %s GROUP BY %s HAVING count(*) > 1"
              .formatted(
                  example,
                  keyEnforced ? targetRows : dropped.remaining(target),
                  sql.names(sql.key));
    }
    String query =
        "SELECT kind, explained, count(*), array_to_string(min(replace(example, chr(10), ' '), %s), chr(10)) FROM (%s%s) GROUP BY ALL"
            .formatted(EXAMPLES, explained, repeated);
    return dropped.engine().query(query).stream().map(Differences::toGroup).toList();
  }

  private static Group toGroup(List<@Nullable String> row) {
    List<String> examples = requireNonNull(row.get(3)).lines().toList();
    boolean explained = Boolean.parseBoolean(row.get(1));
    return new Group(Kind.valueOf(row.get(0)), explained, Long.parseLong(row.get(2)), examples);
  }

  /** With no key, the nth of some equal rows is matched with the other side's nth. */
  private String numbered(String rows) {
    return sql.key.isEmpty()
        ? "(SELECT *, row_number() OVER (PARTITION BY %s ORDER BY file) AS nth FROM (SELECT %s, file FROM %s))"
            .formatted(sql.names(copied), sql.exact(copied), rows)
        : rows;
  }
}
