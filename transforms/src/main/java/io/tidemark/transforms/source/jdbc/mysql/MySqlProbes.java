package io.tidemark.transforms.source.jdbc.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Conditions;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.TableWatch;
import java.time.Duration;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;

/**
 * Short queries that look at a table and keep no lock on it, even while their connection holds a
 * snapshot.
 *
 * <p>MySQL frees a query's locks on a rollback to a savepoint. MariaDB does not if it writes a
 * binary log, so there the table is looked at by PREPARE and HANDLER, whose locks end with them.
 * But HANDLER locks the rows that it reads from a partitioned table, so it never reads one.
 */
final class MySqlProbes {
  /** How a table compares with the snapshot. */
  enum Age {
    SAME,
    /** InnoDB has emptied or rebuilt it since, or may be about to. */
    NEWER,
    /** It is partitioned, so only {@link #renewSnapshot} or {@link #hasNewerPartition} can tell. */
    UNKNOWN
  }

  private static final String AT_ONCE = "SET STATEMENT lock_wait_timeout = 0 FOR ";

  private static final Set<Integer> LOCKED =
      Set.of(MySqlErrors.LOCK_WAIT_TIMEOUT, MySqlErrors.STATEMENT_TIMEOUT);
  private static final Set<Integer> CHANGED =
      Set.of(MySqlErrors.LOCK_WAIT_TIMEOUT, MySqlErrors.TABLE_CHANGED, MySqlErrors.NO_SUCH_TABLE);

  private final Database database;
  private final boolean mariaDb;
  private boolean holdsSnapshot;

  MySqlProbes(Database database) {
    this.database = database;
    this.mariaDb = database.with(connection -> MySqlDialect.isMariaDb(connection.getMetaData()));
  }

  Database database() {
    return database;
  }

  /** Takes a snapshot, unless it holds one. If the run freezes, the server ends it after a time. */
  void holdSnapshot(Duration idleTimeout) {
    if (!holdsSnapshot) {
      database.execute(
          "SET lock_wait_timeout = 1, wait_timeout = " + Math.max(2, idleTimeout.toSeconds()));
      takeSnapshot();
    }
  }

  private void takeSnapshot() {
    database.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    database.execute("SAVEPOINT unlocked");
    holdsSnapshot = true;
  }

  /**
   * Returns the labels of the tables that are newer than MariaDB's snapshot. It then takes a new
   * one, because only that frees the metadata locks of its queries.
   */
  Set<String> renewSnapshot(List<SourceTable> tables) {
    Set<String> newer = new HashSet<>();
    for (SourceTable table : tables) {
      // A scan of an index opens every partition before it reads the first row.
      String query = "SELECT 1 FROM " + table.from() + " FORCE INDEX (PRIMARY) LIMIT 1";
      if (table.query() == null && CHANGED.contains(errorOf(AT_ONCE + query))) {
        newer.add(table.label());
      }
    }
    takeSnapshot();
    return newer;
  }

  /**
   * Whether a new reader of a table would have to wait.
   *
   * @param probe see {@link TableWatch#add}
   */
  boolean isLocked(SourceTable table, String probe) {
    // MySQL computes a view of one row while it plans a query, unless that is in a subquery.
    String nothing = "EXISTS (" + probe + ") LIMIT 0";
    if (!mariaDb) {
      return LOCKED.contains(errorOfQuery("SELECT /*+ MAX_EXECUTION_TIME(150) */ " + nothing));
    } else if (!holdsSnapshot) {
      return LOCKED.contains(errorOf(AT_ONCE + "SELECT " + nothing));
    }
    // PREPARE waits only behind a change of definition, but does so on every table of a query.
    String text = HexFormat.of().formatHex(probe.getBytes(UTF_8));
    return LOCKED.contains(
            errorOf(AT_ONCE + "PREPARE probe FROM CONVERT(X'" + text + "' USING utf8mb4)"))
        || (table.query() == null && LOCKED.contains(errorOfEmptyRead(table)));
  }

  /** It asks for no row, so InnoDB locks nothing even in a partitioned table. */
  private int errorOfEmptyRead(SourceTable table) {
    int error = errorOf(AT_ONCE + openHandler(table));
    if (error == 0) {
      error = errorOf(AT_ONCE + "HANDLER probe READ FIRST LIMIT 0");
      closeHandler();
    }
    return error;
  }

  Age ageOf(SourceTable table, Range range) {
    if (!mariaDb) {
      int error =
          errorOfQuery(
              "SELECT 1 FROM " + table.from() + Conditions.where(range.bounds()) + " LIMIT 1");
      return (error != 0 || isUnpartitioned(table)) ? ageBy(error) : Age.UNKNOWN;
    }
    int error = errorOf(openHandler(table));
    if (error != 0) {
      return ageBy(error);
    }
    try {
      // The open handler keeps the table from being replaced between the question and the read.
      return isUnpartitioned(table)
          ? ageBy(errorOf("HANDLER probe READ `PRIMARY` FIRST"))
          : Age.UNKNOWN;
    } finally {
      closeHandler();
    }
  }

  boolean isMariaDb() {
    return mariaDb;
  }

  /** MySQL compares only the first partition of a query with the snapshot. */
  boolean hasNewerPartition(SourceTable table) {
    List<String> partitions =
        database.query(
            "SELECT COALESCE(subpartition_name, partition_name) FROM information_schema.partitions"
                + " WHERE table_schema = ? AND table_name = ? AND partition_name IS NOT NULL",
            table.path(),
            row -> new MySqlDialect().quote(row.getString(1)));
    return partitions.stream()
        .map(name -> "SELECT 1 FROM " + table.from() + " PARTITION (" + name + ") LIMIT 1")
        .anyMatch(query -> CHANGED.contains(errorOfQuery(query)));
  }

  private static Age ageBy(int error) {
    return CHANGED.contains(error) ? Age.NEWER : Age.SAME;
  }

  private boolean isUnpartitioned(SourceTable table) {
    String query =
        "SELECT create_options NOT LIKE '%partitioned%' FROM information_schema.tables"
            + " WHERE table_schema = ? AND table_name = ?";
    return table.query() != null
        || database.query(query, table.path(), row -> row.getBoolean(1)).equals(List.of(true));
  }

  private static String openHandler(SourceTable table) {
    return "HANDLER " + table.from() + " OPEN AS probe";
  }

  /** An error may have closed it already. */
  private void closeHandler() {
    errorOf("HANDLER probe CLOSE");
  }

  private int errorOfQuery(String query) {
    int error = errorOf(query);
    if (holdsSnapshot && errorOf("ROLLBACK TO SAVEPOINT unlocked") != 0) {
      throw new TidemarkException(
          new Failure(
              Failure.Kind.TRANSIENT,
              "The server has ended the transaction that watched the run's tables."));
    }
    return error;
  }

  /** Runs a statement, and returns its error code, or 0 if it succeeds. */
  private int errorOf(String statement) {
    try {
      database.execute(statement);
      return 0;
    } catch (TidemarkException e) {
      if (e.failure().kind() == Failure.Kind.TRANSIENT) {
        throw e;
      }
      return MySqlErrors.codeOf(e);
    }
  }
}
