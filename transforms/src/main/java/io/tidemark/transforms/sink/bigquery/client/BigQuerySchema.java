package io.tidemark.transforms.sink.bigquery.client;

import static java.util.Objects.requireNonNullElse;

import com.google.api.services.bigquery.model.Table;
import com.google.api.services.bigquery.model.TableFieldSchema;
import com.google.api.services.bigquery.model.TableSchema;
import io.tidemark.transforms.schema.ColumnType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Columns as BigQuery's API describes them. */
public final class BigQuerySchema {
  private static final String REPEATED = "REPEATED";
  private static final int NUMERIC_SCALE = 9;
  private static final int NUMERIC_DIGITS = 29;

  private BigQuerySchema() {}

  public static String typeName(ColumnType type) {
    return switch (type.kind()) {
      case BOOLEAN -> "BOOL";
      case INT16, INT32, INT64 -> "INT64";
      case FLOAT32, FLOAT64 -> "FLOAT64";
      case DECIMAL ->
          (type.scale() <= NUMERIC_SCALE && type.precision() - type.scale() <= NUMERIC_DIGITS)
              ? "NUMERIC"
              : "BIGNUMERIC";
      case TEXT -> "STRING";
      case BYTES -> "BYTES";
      case DATE -> "DATE";
      case TIMESTAMP -> "DATETIME";
      case TIMESTAMPTZ -> "TIMESTAMP";
      case TIME -> "TIME";
    };
  }

  /** Returns a field's type as SQL spells it. The API answers with the legacy names. */
  public static String typeName(TableFieldSchema field) {
    return switch (field.getType()) {
      case "BOOLEAN" -> "BOOL";
      case "INTEGER" -> "INT64";
      case "FLOAT" -> "FLOAT64";
      default -> field.getType();
    };
  }

  /** Returns the widest of our types that a field can stand for, or null if there is none. */
  public static @Nullable ColumnType typeOf(TableFieldSchema field) {
    return Stream.concat(
            Stream.of(
                ColumnType.decimal(ColumnType.MAX_PRECISION, NUMERIC_SCALE),
                ColumnType.decimal(ColumnType.MAX_PRECISION, 0)),
            Stream.of(ColumnType.Kind.values())
                .filter(kind -> kind != ColumnType.Kind.DECIMAL)
                .map(ColumnType::of))
        .filter(type -> typeName(type).equals(typeName(field)))
        .reduce((narrower, wider) -> wider)
        .map(type -> type.asList(REPEATED.equals(field.getMode())))
        .orElse(null);
  }

  public static TableFieldSchema of(String name, ColumnType type) {
    return new TableFieldSchema()
        .setName(name)
        .setType(typeName(type))
        .setMode(type.list() ? REPEATED : "NULLABLE");
  }

  /** Whether a field takes every value of the type as it is. A declared scale would round some. */
  public static boolean holds(@Nullable TableFieldSchema field, ColumnType type) {
    return field != null
        && typeName(field).equals(typeName(type))
        && REPEATED.equals(field.getMode()) == type.list()
        && field.getPrecision() == null
        && requireNonNullElse(field.getCollation(), "").isEmpty();
  }

  /** Returns a table's fields by name, in any letter case; none if it does not exist. */
  public static Map<String, TableFieldSchema> byName(@Nullable Table table) {
    Map<String, TableFieldSchema> fields = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    in(table).forEach(field -> fields.put(field.getName(), field));
    return fields;
  }

  public static List<TableFieldSchema> in(@Nullable Table table) {
    return (table == null || table.getSchema() == null)
        ? List.of()
        : requireNonNullElse(table.getSchema().getFields(), List.of());
  }

  public static TableSchema schema(List<TableFieldSchema> fields) {
    return new TableSchema().setFields(fields);
  }

  /** Describes a table of Tidemark's own, from columns such as "entry INT64". */
  public static Table ownTable(String description, List<String> columns) {
    List<TableFieldSchema> fields = new ArrayList<>();
    for (String column : columns) {
      String[] nameAndType = column.split(" ", 2);
      fields.add(new TableFieldSchema().setName(nameAndType[0]).setType(nameAndType[1]));
    }
    return new Table().setDescription(description).setSchema(schema(fields));
  }
}
