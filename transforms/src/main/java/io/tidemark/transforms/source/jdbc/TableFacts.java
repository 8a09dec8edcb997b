package io.tidemark.transforms.source.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one kind of database says about its tables, beyond JDBC's metadata. */
public interface TableFacts {

  /** Returns the catalog whose tables are listed, or null for all. */
  default @Nullable String catalog(Connection connection) throws SQLException {
    return connection.getCatalog();
  }

  /**
   * Returns a query, which takes a schema and a name, for what the catalogue knows of a table: its
   * rows, its bytes, and a text that changes when it is replaced or, as a view, redefined. Each may
   * be NULL.
   */
  default @Nullable String statisticsQuery() {
    return null;
  }

  /**
   * Returns the text of a view for which the statistics have no version, or null if it cannot be
   * seen.
   */
  default @Nullable String definitionOf(Database database, String view) {
    return null;
  }

  /** Whether a query sees each row once, even while rows are updated. */
  default boolean readsOneInstant(Database database) {
    return true;
  }

  /** Returns the names of the columns that {@code SELECT *} leaves out. */
  default List<String> invisibleColumns(Database database, String from) {
    return List.of();
  }

  /** Whether the driver can describe a result that has a column of this type. */
  default boolean driverKnows(JdbcDialect.JdbcType type) {
    return true;
  }
}
