package io.tidemark.transforms.source.jdbc;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.OptionText;
import io.tidemark.transforms.source.jdbc.JdbcDialect.JdbcType;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A row of the driver's list of tables. The schema is null where there are none. */
record ListedTable(
    @Nullable String catalog,
    @Nullable String ownSchema,
    String name,
    String type,
    @Nullable String comment,
    String defaultSchema)
    implements TableNames.Listed {
  private static final Pattern SYSTEM_SCHEMA =
      Pattern.compile("(?i)information_schema|performance_schema|mysql|sys|system");

  /** Lists the tables and views of a catalogue, or of all if it is null. */
  static List<ListedTable> all(Connection connection, @Nullable String catalog)
      throws SQLException {
    String defaultSchema = defaultSchema(connection);
    List<ListedTable> tables = new ArrayList<>();
    try (ResultSet rows = connection.getMetaData().getTables(catalog, null, "%", null)) {
      while (rows.next()) {
        ListedTable table =
            new ListedTable(
                rows.getString(1),
                rows.getString(2),
                rows.getString(3),
                String.valueOf(rows.getString(4)),
                OptionText.optional(rows.getString(5)),
                defaultSchema);
        if (table.isTableOrView()) {
          tables.add(table);
        }
      }
    }
    return tables;
  }

  static String defaultSchema(Connection connection) throws SQLException {
    return requireNonNullElse(
        connection.getSchema(), requireNonNullElse(connection.getCatalog(), "main"));
  }

  boolean isTableOrView() {
    return !type.matches(".*(INDEX|SEQUENCE)");
  }

  @Override
  public String schema() {
    return requireNonNullElse(ownSchema, requireNonNullElse(catalog, "main"));
  }

  @Override
  public int searchRank() {
    return schema().equals(defaultSchema) ? 1 : 0;
  }

  @Override
  public boolean isPlainTable() {
    return type.matches("(BASE )?TABLE|SYSTEM VERSIONED");
  }

  @Override
  public boolean isSystem() {
    return SYSTEM_SCHEMA.matcher(schema()).matches();
  }

  /** Returns how a query names it. */
  String from(Dialect dialect) {
    return ((ownSchema == null && catalog == null) ? "" : dialect.quote(schema()) + ".")
        + dialect.quote(name);
  }

  List<String> primaryKey(Connection connection) throws SQLException {
    Map<Integer, String> key = new TreeMap<>();
    try (ResultSet rows = connection.getMetaData().getPrimaryKeys(catalog, ownSchema, name)) {
      while (rows.next()) {
        if (rows.getString("TABLE_NAME").equals(name)) {
          String column = rows.getString("COLUMN_NAME");
          key.put(rows.getInt("KEY_SEQ"), column);
        }
      }
    }
    return List.copyOf(key.values());
  }

  /** Returns the columns that the catalogue shows to this account, in their order. */
  Map<String, JdbcType> columns(Connection connection) throws SQLException {
    Map<String, JdbcType> columns = new LinkedHashMap<>();
    try (ResultSet rows = connection.getMetaData().getColumns(catalog, ownSchema, name, "%")) {
      while (rows.next()) {
        // The names were taken as patterns.
        if (Objects.equals(rows.getString(2), ownSchema) && rows.getString(3).equals(name)) {
          String column = rows.getString(4);
          int code = rows.getInt(5);
          String typeName = String.valueOf(rows.getString(6)).toLowerCase(Locale.ROOT);
          columns.put(column, new JdbcType(typeName, code, rows.getInt(7), rows.getInt(9)));
        }
      }
    }
    return columns;
  }
}
