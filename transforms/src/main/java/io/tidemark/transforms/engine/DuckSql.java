package io.tidemark.transforms.engine;

import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.TableSchema;
import java.util.List;

/** DuckDB's spelling of names, text and types. */
public final class DuckSql {
  private DuckSql() {}

  public static String quote(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  public static String literal(String text) {
    return "'" + text.replace("'", "''") + "'";
  }

  public static String list(List<String> texts) {
    return texts.stream().map(DuckSql::literal).collect(joining(", ", "[", "]"));
  }

  /** Returns a list that names exactly these files, whatever characters their paths have. */
  public static String paths(List<String> locations) {
    return list(locations.stream().map(path -> path.replaceAll("[*?\\[]", "[$0]")).toList());
  }

  public static String readParquet(List<String> locations) {
    return "read_parquet(" + paths(locations) + ", hive_partitioning = false)";
  }

  /**
   * The same, with the columns of a schema. If it has field ids, a column that a file lacks is NULL
   * there.
   */
  public static String readParquet(List<String> locations, TableSchema schema) {
    if (schema.fieldIds().isEmpty()) {
      return readParquet(locations);
    }
    String fields =
        schema.columns().stream()
            .map(
                column ->
                    "%1$s: {name: 'f%1$s', type: %2$s, default_value: NULL}"
                        .formatted(schema.fieldId(column), literal(type(column.type()))))
            .collect(joining(", "));
    return "read_parquet(%s, hive_partitioning = false, schema = MAP {%s})"
        .formatted(paths(locations), fields);
  }

  public static String type(ColumnType type) {
    String name =
        switch (type.kind()) {
          case BOOLEAN -> "BOOLEAN";
          case INT16 -> "SMALLINT";
          case INT32 -> "INTEGER";
          case INT64 -> "BIGINT";
          case FLOAT32 -> "FLOAT";
          case FLOAT64 -> "DOUBLE";
          case DECIMAL -> type.element().toString();
          case TEXT -> "VARCHAR";
          case BYTES -> "BLOB";
          case DATE -> "DATE";
          case TIMESTAMP -> "TIMESTAMP";
          case TIMESTAMPTZ -> "TIMESTAMPTZ";
          case TIME -> "TIME";
        };
    return type.list() ? name + "[]" : name;
  }

  public static String cast(String value, ColumnType from, ColumnType to) {
    if (from.equals(to)) {
      return value;
    }
    String cast = "CAST(" + value + " AS " + type(to) + ")";
    // DuckDB writes 0.5 as .5 where the type has no room for the zero.
    return to.kind() == ColumnType.Kind.TEXT
        ? "regexp_replace(" + cast + ", '^(-?)[.]', '\\10.')"
        : cast;
  }

  /** Returns dates and times as the counts that vectors hold, and other values as they are. */
  public static String withoutCalendar(String value, ColumnType type) {
    if (!type.isTemporal()) {
      return value;
    } else if (type.list()) {
      return "list_transform(%s, lambda x: %s)"
          .formatted(value, withoutCalendar("x", type.element()));
    }
    return type.kind() == ColumnType.Kind.DATE
        ? "(" + value + " - DATE '1970-01-01')"
        : "epoch_us(" + value + ")";
  }

  /** Returns a form in which values are equal only if they are the same: -0 differs from 0. */
  public static String exact(String value, ColumnType type) {
    return type.isFloat() ? value + "::VARCHAR" : value;
  }
}
