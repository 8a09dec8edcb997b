package io.tidemark.transforms.merge.files;

import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.engine.DuckSql;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.TableSchema;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Pieces of SQL about the columns of {@link FileRows} of one schema. */
final class ColumnSql {
  private final TableSchema schema;
  private final boolean keyEnforced;

  /** What identifies a row; empty if nothing does. */
  final List<Column> key;

  ColumnSql(TableSchema schema, List<String> key, boolean keyEnforced) {
    this.schema = schema;
    this.key = schema.forSources(key);
    this.keyEnforced = keyEnforced;
  }

  static String name(TableSchema schema, Column column) {
    return "c" + schema.columns().indexOf(column);
  }

  String name(Column column) {
    return name(schema, column);
  }

  String names(List<Column> columns) {
    return columns.stream().map(this::name).collect(joining(", "));
  }

  /** Returns a select list of the columns in the form that {@link #same} compares. */
  String exact(List<Column> columns) {
    return columns.stream()
        .map(column -> DuckSql.exact(name(column), column.type()) + " AS " + name(column))
        .collect(joining(", "));
  }

  /** Returns a join condition between relations a and b. */
  String same(List<Column> columns) {
    return columns.stream().map(this::sameValue).collect(joining(" AND "));
  }

  private String sameValue(Column column) {
    // Plain equality lets the engine skip row groups by the other side's bounds.
    String operator = (keyEnforced && key.contains(column)) ? " = " : " IS NOT DISTINCT FROM ";
    return DuckSql.exact("a." + name(column), column.type())
        + operator
        + DuckSql.exact("b." + name(column), column.type());
  }

  /** Returns the values by which rows of the same key are grouped. */
  List<String> keyValues() {
    return key.stream().map(column -> DuckSql.exact(name(column), column.type())).toList();
  }

  List<Column> keyAnd(Column other) {
    return Stream.concat(key.stream(), Stream.of(other)).toList();
  }

  String sameKey() {
    return same(key);
  }

  /** Returns an expression that names a row for people, such as {@code region=eu, id=7}. */
  String describe(List<Column> columns, UnaryOperator<String> value) {
    String format = "%s || coalesce(left((%s)::VARCHAR, 80), 'NULL')";
    return columns.stream()
        .map(
            each -> format.formatted(DuckSql.literal(each.source() + "="), value.apply(name(each))))
        .collect(joining(" || ', ' || "));
  }
}
