package io.tidemark.transforms.source.jdbc.oracle;

import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.TableFacts;
import java.util.ArrayList;
import java.util.List;

/** What the catalogue of Oracle Database says about a table. */
final class OracleTableFacts implements TableFacts {
  /** A key that is declared as a bare NUMBER nearly always holds whole numbers. */
  private static final ColumnType WHOLE_NUMBER = ColumnType.decimal(ColumnType.MAX_PRECISION, 0);

  @Override
  public String statisticsQuery() {
    return """
    SELECT 0, 0, object_id || CASE object_type WHEN 'VIEW' THEN timestamp END FROM all_objects
    WHERE owner = ? AND object_name = ? AND object_type IN ('TABLE', 'VIEW')\
    """;
  }

  @Override
  public Traits traits(Database database, SourceTable table, ExtractSettings settings) {
    List<SourceColumn> columns = new ArrayList<>(table.columns());
    columns.replaceAll(
        column ->
            (column.firstGuess() != null && table.key().contains(column.name()))
                ? column.guessing(WHOLE_NUMBER)
                : column);
    String unenforced =
        "SELECT 1 FROM all_constraints WHERE owner = ? AND table_name = ? AND constraint_type = 'P'"
            + " AND (status <> 'ENABLED' OR validated <> 'VALIDATED')";
    return Traits.of(
        columns,
        table.key().isEmpty() || database.query(unenforced, table.path(), row -> 1).isEmpty());
  }
}
