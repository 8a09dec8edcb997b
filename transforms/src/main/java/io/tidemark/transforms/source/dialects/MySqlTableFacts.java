package io.tidemark.transforms.source.dialects;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.JdbcDialect;
import io.tidemark.transforms.source.jdbc.TableFacts;
import java.sql.Connection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the catalogue of MySQL or MariaDB says about a table. */
final class MySqlTableFacts implements TableFacts {
  @Override
  public @Nullable String catalog(Connection connection) {
    return null;
  }

  /** On MySQL, a view that is replaced keeps its create_time. */
  @Override
  public String statisticsQuery() {
    return "SELECT table_rows, data_length, IF(table_type = 'VIEW', NULL, CONCAT(create_time)) FROM"
        + " information_schema.tables WHERE table_schema = ? AND table_name = ?";
  }

  /** MariaDB's catalogue hides it even from an account that has SHOW VIEW. */
  @Override
  public @Nullable String definitionOf(Database database, String view) {
    try {
      return database.queryOne("SHOW CREATE VIEW " + view, row -> row.getString(2));
    } catch (TidemarkException e) {
      if (e.failure().kind() != Failure.Kind.PERMANENT) {
        throw e;
      }
      return null;
    }
  }

  @Override
  public List<String> invisibleColumns(Database database, String from) {
    return database.query(
        "SHOW COLUMNS FROM " + from + " WHERE Extra LIKE '%INVISIBLE%'", row -> row.getString(1));
  }

  @Override
  public boolean driverKnows(JdbcDialect.JdbcType type) {
    return !type.name().equals("vector");
  }
}
