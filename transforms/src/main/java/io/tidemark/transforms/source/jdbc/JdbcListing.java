package io.tidemark.transforms.source.jdbc;

import io.tidemark.options.NamePattern;
import io.tidemark.options.OptionText;
import io.tidemark.options.TableSettings;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The driver's list of tables, with those added that it missed while they were being rebuilt. */
final class JdbcListing {
  private final Map<List<String>, ListedTable> tables = new LinkedHashMap<>();
  private final Database database;
  private final String lookUpQuery;
  private final String defaultSchema;

  /** The URL decides whether the driver calls a database a catalogue or a schema. */
  private final boolean hasSchemas;

  private JdbcListing(Database database, String lookUpQuery, List<ListedTable> listed) {
    this.database = database;
    this.lookUpQuery = lookUpQuery;
    this.defaultSchema = database.with(ListedTable::defaultSchema);
    this.hasSchemas = listed.stream().anyMatch(table -> table.ownSchema() != null);
    listed.forEach(table -> tables.put(table.path(), table));
  }

  /** Lists the tables and views, and looks up by name those that the options may mean. */
  static List<ListedTable> of(Database database, TableFacts facts, TableSettings settings) {
    List<ListedTable> listed =
        database.with(connection -> ListedTable.all(connection, facts.catalog(connection)));
    String lookUpQuery = facts.lookUpQuery();
    if (lookUpQuery == null) {
      return listed;
    }
    JdbcListing listing = new JdbcListing(database, lookUpQuery, listed);
    List<NamePattern> names =
        Stream.concat(settings.tables().stream(), settings.excludeTables().stream()).toList();
    if (settings.query() != null
        || names.stream().anyMatch(NamePattern::hasWildcard)
        || !names.stream().allMatch(listing::finds)) {
      facts.pathsOverTime(database).forEach(listing::lookUp);
    }
    return new ArrayList<>(listing.tables.values());
  }

  /** Whether a table has exactly this name. A table that the list lacks is looked up first. */
  private boolean finds(NamePattern name) {
    List<String> path =
        List.of(name.isQualified() ? name.parts().get(0).text() : defaultSchema, name.simpleName());
    // Where the server ignores case, a look-up would list the table again under this spelling.
    if (name.select(tables.values(), ListedTable::path).stream()
        .noneMatch(table -> name.isQualified() || table.searchRank() > 0)) {
      lookUp(path);
    }
    return tables.containsKey(path);
  }

  private void lookUp(List<String> path) {
    if (tables.containsKey(path)) {
      return;
    }
    database.query(lookUpQuery, path, row -> listed(path, row)).stream()
        .filter(ListedTable::isTableOrView)
        .forEach(table -> tables.put(path, table));
  }

  private ListedTable listed(List<String> path, ResultSet row) throws SQLException {
    String catalog = hasSchemas ? null : path.get(0);
    String schema = hasSchemas ? path.get(0) : null;
    String type = String.valueOf(row.getString(1));
    String comment = OptionText.optional(row.getString(2));
    return new ListedTable(catalog, schema, path.get(1), type, comment, defaultSchema);
  }
}
