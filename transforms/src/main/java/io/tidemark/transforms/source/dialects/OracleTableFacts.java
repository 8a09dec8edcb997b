package io.tidemark.transforms.source.dialects;

import io.tidemark.options.ExtractSettings;
import io.tidemark.options.NamePattern;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.TableFacts;
import java.util.List;

/** What the catalogue of Oracle Database says about a table. */
final class OracleTableFacts implements TableFacts {
  @Override
  public String statisticsQuery() {
    return """
    SELECT 0, 0, object_id || CASE object_type WHEN 'VIEW' THEN timestamp END FROM all_objects
    WHERE owner = ? AND object_name = ? AND object_type IN ('TABLE', 'VIEW')\
    """;
  }

  @Override
  public Traits traits(Database database, SourceTable table, ExtractSettings settings) {
    List<SourceColumn> columns =
        table.columns().stream()
            .map(
                column ->
                    (isBareKey(table, column)
                            && !isOverridden(table, column, settings)
                            && holdsOnlyIntegers(database, table, column))
                        ? column.typed(
                            column.typeNames(),
                            SourceColumn.INFERRED_NUMBER,
                            ColumnType.decimal(ColumnType.MAX_PRECISION, 0))
                        : column)
            .toList();
    return Traits.of(
        columns,
        table.key().isEmpty()
            || database
                .query(
                    "SELECT 1 FROM all_constraints WHERE owner = ? AND table_name = ? AND"
                        + " constraint_type = 'P' AND (status <> 'ENABLED' OR validated <>"
                        + " 'VALIDATED')",
                    table.path(),
                    row -> 1)
                .isEmpty());
  }

  /** Whether it is a column of the primary key that is declared as NUMBER, with no precision. */
  private static boolean isBareKey(SourceTable table, SourceColumn column) {
    return table.key().contains(column.name())
        && column.baseType().equals("numeric")
        && column.type().kind() == ColumnType.Kind.TEXT;
  }

  private static boolean isOverridden(
      SourceTable table, SourceColumn column, ExtractSettings settings) {
    return settings.tables().columnTypes().stream()
        .map(NamePattern.Assignment::name)
        .anyMatch(
            name ->
                name.text().equalsIgnoreCase("number")
                    || !name.select(
                            List.of(column),
                            each -> List.of(table.schema(), table.name(), each.name()))
                        .isEmpty());
  }

  /** The server answers from the key's index. */
  private static boolean holdsOnlyIntegers(
      Database database, SourceTable table, SourceColumn column) {
    return database
        .query(
            "SELECT 1 FROM %1$s WHERE (%2$s <> TRUNC(%2$s) OR ABS(%2$s) >= 1e38) AND ROWNUM = 1"
                .formatted(table.parts().get(0).from(), column.sql()),
            row -> 1)
        .isEmpty();
  }
}
