package io.tidemark.transforms.source.dialects;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Conditions;
import io.tidemark.transforms.source.jdbc.Database;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Set;

/**
 * Short queries that look at a table and keep no lock on it, even while their connection holds a
 * snapshot.
 *
 * <p>MySQL frees a query's locks on a rollback to a savepoint. MariaDB does not if it writes a
 * binary log, so there the table is looked at by PREPARE and HANDLER, whose locks end with them.
 */
final class MySqlProbes {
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
      database.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
      database.execute("SAVEPOINT unlocked");
      holdsSnapshot = true;
    }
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
        || (table.query() == null
            && LOCKED.contains(errorOfHandler(AT_ONCE, table, "FIRST LIMIT 0")));
  }

  /** Whether InnoDB has emptied or rebuilt a table since the snapshot, or may be about to. */
  boolean isNewerThanSnapshot(SourceTable table, Range range) {
    return CHANGED.contains(
        mariaDb
            ? errorOfHandler("", table, "`PRIMARY` FIRST")
            : errorOfQuery(
                "SELECT 1 FROM "
                    + table.parts().get(0).from()
                    + Conditions.where(range.bounds())
                    + " LIMIT 1"));
  }

  private int errorOfHandler(String prefix, SourceTable table, String read) {
    int error = errorOf(prefix + "HANDLER " + table.parts().get(0).from() + " OPEN AS probe");
    if (error == 0) {
      error = errorOf(prefix + "HANDLER probe READ " + read);
      // An error may have closed it already.
      errorOf("HANDLER probe CLOSE");
    }
    return error;
  }

  private int errorOfQuery(String query) {
    int error = errorOf(query);
    if (holdsSnapshot && errorOf("ROLLBACK TO SAVEPOINT unlocked") != 0) {
      throw new TidemarkException(
          new Failure(
              Failure.Kind.PASSING,
              "The server has ended the transaction that watched the run's tables."));
    }
    return error;
  }

  /** Returns the code with which a statement is refused, or 0. */
  private int errorOf(String statement) {
    try {
      database.execute(statement);
      return 0;
    } catch (TidemarkException e) {
      if (e.failure().kind() == Failure.Kind.PASSING) {
        throw e;
      }
      return MySqlErrors.codeOf(e);
    }
  }
}
