package io.tidemark.pipelines;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Statements on either database. A row is its values with | between them. */
final class Sql {
  private Sql() {}

  static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute(sql);
    }
  }

  static List<String> query(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(sql)) {
      List<String> rows = new ArrayList<>();
      int width = result.getMetaData().getColumnCount();
      while (result.next()) {
        StringJoiner row = new StringJoiner("|");
        for (int i = 1; i <= width; i++) {
          Object value = result.getObject(i);
          // Each database prints floats in its own way.
          row.add(
              (value instanceof Double || value instanceof Float)
                  ? value.toString()
                  : result.getString(i));
        }
        rows.add(row.toString());
      }
      return rows;
    }
  }

  /**
   * Asks DuckDB, whose reader shares no code with Tidemark's writer. {NAME} is a table's folder.
   */
  static List<String> files(Path output, String sql) throws SQLException {
    String query =
        Pattern.compile("\\{([^}]+)}")
            .matcher(sql)
            .replaceAll(
                name ->
                    Matcher.quoteReplacement(
                        "read_parquet('"
                            + output
                                .resolve(name.group(1))
                                .toString()
                                .replace("'", "''")
                                .replaceAll("[*?\\[]", "[$0]")
                            + "/**/*.parquet')"));
    try (Connection duck = DriverManager.getConnection("jdbc:duckdb:")) {
      execute(duck, "SET TimeZone = 'UTC'");
      return query(duck, query);
    }
  }
}
