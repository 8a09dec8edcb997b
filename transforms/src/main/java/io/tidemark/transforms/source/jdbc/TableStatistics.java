package io.tidemark.transforms.source.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.tidemark.transforms.schema.SourceTable;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What the catalogue knows of a table's size and age.
 *
 * @param version changes when the table is replaced or redefined; null if that cannot be seen
 */
record TableStatistics(long rows, long bytes, @Nullable String version) {
  static final TableStatistics UNKNOWN = new TableStatistics(SourceTable.Part.UNKNOWN, 0, null);

  /**
   * Looks a table or view up.
   *
   * @param from how a query names it
   */
  static TableStatistics of(Database database, TableFacts facts, List<String> path, String from) {
    String sql = facts.statisticsQuery();
    TableStatistics listed =
        sql == null
            ? UNKNOWN
            : database.query(sql, path, TableStatistics::read).stream().findFirst().orElse(UNKNOWN);
    String definition = listed.version != null ? null : facts.definitionOf(database, from);
    if (definition == null) {
      return listed;
    }
    String version = UUID.nameUUIDFromBytes(definition.getBytes(UTF_8)).toString();
    return new TableStatistics(listed.rows, listed.bytes, version);
  }

  private static TableStatistics read(ResultSet row) throws SQLException {
    long rows = row.getLong(1);
    // A table that was filled a moment ago may still be listed as empty.
    return new TableStatistics(
        rows > 0 ? rows : SourceTable.Part.UNKNOWN, row.getLong(2), row.getString(3));
  }

  /** Returns the {@link SourceTable#identity} of the table with this label. */
  String identity(String label) {
    return label + " " + requireNonNullElse(version, "");
  }
}
