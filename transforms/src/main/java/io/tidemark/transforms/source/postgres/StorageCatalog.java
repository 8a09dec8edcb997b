package io.tidemark.transforms.source.postgres;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.source.postgres.Relations.Relation;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * How some relations are stored. Measuring a table locks it, so a table that is locked already is
 * estimated instead.
 */
final class StorageCatalog {
  private static final Logger LOG = LoggerFactory.getLogger(StorageCatalog.class);
  static final String WRITTEN_ELSEWHERE =
      "c.relkind IN ('f', 'm') OR c.oid IN (SELECT srrelid FROM pg_subscription_rel)";

  /**
   * Takes the condition under which a size is measured; the planner's estimate serves for the
   * others.
   */
  private static final String STORAGE =
      """
      SELECT c.oid, row_security_active(c.oid),
        CASE WHEN (SELECT amname FROM pg_am WHERE oid = relam) = 'heap' THEN relfilenode END,
        CASE WHEN %1$s THEN pg_table_size(c.oid) ELSE relpages * page_bytes END,
        CASE WHEN %1$s THEN pg_relation_size(c.oid) / page_bytes ELSE relpages END,
        CASE WHEN relpages > 0 THEN reltuples / relpages ELSE 0 END,
        %2$s, obj_description(c.oid, 'pg_class')
      FROM pg_class c, CAST(current_setting('block_size') AS int8) page_bytes WHERE c.oid IN (%3$s)\
      """;

  private static final String NOT_LOCKED =
      "c.oid NOT IN (SELECT relation FROM pg_lock_status() WHERE locktype = 'relation' AND mode ="
          + " 'AccessExclusiveLock')";

  /** Describing a partition's constraint keeps a lock on it. A session is sure of 64 locks. */
  private static final int CONSTRAINTS_AT_ONCE = 50;

  private static final int TYPICAL_ROWS_PER_PAGE = 60;

  /**
   * One relation's storage.
   *
   * @param secured whether row-level security applies to this role
   * @param file changes when the relation is rewritten; null unless it is an ordinary heap
   */
  record Storage(
      boolean secured,
      @Nullable String file,
      long bytes,
      long pages,
      double rowsPerPage,
      boolean writtenElsewhere,
      @Nullable String comment) {
    private static final Storage UNKNOWN =
        new Storage(/* secured= */ false, null, 0, 0, 0, /* writtenElsewhere= */ false, null);

    private static Storage read(ResultSet row) throws SQLException {
      return new Storage(
          row.getBoolean(2),
          row.getString(3),
          row.getLong(4),
          row.getLong(5),
          row.getDouble(6),
          row.getBoolean(7),
          row.getString(8));
    }

    long rows() {
      return Math.round(pages * (rowsPerPage > 0 ? rowsPerPage : TYPICAL_ROWS_PER_PAGE));
    }
  }

  private final PostgresConnection connection;
  private final Map<Long, Storage> storage = new HashMap<>();

  StorageCatalog(PostgresConnection connection, Stream<Relation> relations) {
    this.connection = connection;
    String oids = Relations.oids(relations);
    try {
      read(NOT_LOCKED, oids);
    } catch (TidemarkException e) {
      if (!PostgresConnection.isLockTimeout(e)) {
        throw e;
      }
      LOG.info("A table is locked, so the sizes of the tables are estimated");
      connection.unlock();
      read("false", oids);
    }
  }

  private void read(String measured, String oids) {
    storage.putAll(
        connection
            .database()
            .queryById(STORAGE.formatted(measured, WRITTEN_ELSEWHERE, oids), Storage::read));
  }

  Storage of(Relation relation) {
    return storage.getOrDefault(relation.oid(), Storage.UNKNOWN);
  }

  /**
   * Returns the conditions that the rows of some partitions meet, by oid. It fails if one of them
   * stays locked.
   */
  Map<Long, String> constraints(List<Relation> partitions) {
    Map<Long, String> constraints = new HashMap<>();
    for (int from = 0; from < partitions.size(); from += CONSTRAINTS_AT_ONCE) {
      String query =
          "SELECT oid, coalesce(pg_get_partition_constraintdef(oid), 'true') FROM pg_class WHERE oid IN (%s)"
              .formatted(Relations.oids(partitions.stream().skip(from).limit(CONSTRAINTS_AT_ONCE)));
      constraints.putAll(
          connection.briefly(
              () -> connection.database().queryById(query, row -> row.getString(2))));
    }
    return constraints;
  }
}
