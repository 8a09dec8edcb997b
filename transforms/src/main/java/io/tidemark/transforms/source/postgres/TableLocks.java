package io.tidemark.transforms.source.postgres;

import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.postgres.Relations.Relation;
import io.tidemark.transforms.source.postgres.Relations.Selected;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Takes the ACCESS SHARE locks that keep a table from being rewritten under a snapshot, where it
 * would read as empty. It never waits for one lock while it holds another.
 */
final class TableLocks {
  /** Stays open after {@link #lock}. Rolling back to it drops every lock. */
  static final String SAVEPOINT = "unlocked";

  private static final long GLANCE_MILLIS = 50;
  private static final int MAX_FRUITLESS_ROUNDS = 5;
  private static final String OUT_OF_LOCKS = "53200";

  private final Database database;
  private final Duration patience;

  TableLocks(Database database, Duration patience) {
    this.database = database;
    this.patience = patience;
  }

  /** Locks what it can, and returns why it could not lock the rest. */
  Map<Selected, String> lock(List<Selected> tables) {
    Map<Selected, String> problems = new HashMap<>();
    long deadline = System.nanoTime() + patience.toNanos();
    database.execute("SAVEPOINT " + SAVEPOINT);
    for (Selected table : tables) {
      if (!table.root().anyColumnGranted()) {
        problems.put(
            table, "permission denied. GRANT SELECT on it, and USAGE on its schema, to this role.");
      }
    }
    int fruitlessRounds = 0;
    while (true) {
      List<Selected> wanted =
          tables.stream().filter(table -> !problems.containsKey(table)).toList();
      TidemarkException together = attempt(wanted, GLANCE_MILLIS);
      if (together == null) {
        // While this connection waits for a lock, it cannot watch for others who wait.
        database.execute("SET LOCAL lock_timeout = '2s'");
        return problems;
      }
      if (Database.stateOf(together).equals(OUT_OF_LOCKS)) {
        throw new TidemarkException(
            "The server cannot lock all selected tables and partitions at once. Copy fewer in one"
                + " run, or raise its max_locks_per_transaction.");
      }
      boolean overdue = System.nanoTime() - deadline > 0;
      int known = problems.size();
      for (Selected table : wanted) {
        long left = TimeUnit.NANOSECONDS.toMillis(deadline - System.nanoTime());
        TidemarkException fault = attempt(List.of(table), Math.max(GLANCE_MILLIS, left));
        if (fault == null) {
          database.execute("ROLLBACK TO " + SAVEPOINT);
        } else if (Database.stateOf(fault).equals(PostgresDialect.LOCK_NOT_AVAILABLE)) {
          problems.put(
              table,
              "another session holds an exclusive lock on it. Run again when that has ended, or"
                  + " wait longer with --retryCount and --retryInterval.");
        } else if (Database.stateOf(fault).equals("42P01")) {
          throw PostgresSession.tablesChanged();
        } else {
          problems.put(table, fault.failure().message());
        }
      }
      if (overdue && problems.size() == known && ++fruitlessRounds == MAX_FRUITLESS_ROUNDS) {
        throw together;
      }
    }
  }

  /** Returns the fault, after which no lock is held, or null if all were taken. */
  private @Nullable TidemarkException attempt(List<Selected> tables, long timeoutMillis) {
    try {
      database.execute(
          "SET LOCAL lock_timeout = "
              + Math.min(timeoutMillis, Integer.MAX_VALUE)
              + tables.stream().map(table -> "; " + statement(table.root())).collect(joining()));
      return null;
    } catch (TidemarkException e) {
      database.execute("ROLLBACK TO " + SAVEPOINT);
      return e;
    }
  }

  /** LOCK takes only tables, and needs a grant on every column. A query locks what it reads. */
  private static String statement(Relation relation) {
    return (relation.isTable() && relation.granted())
        ? "LOCK TABLE " + relation.sql() + " IN ACCESS SHARE MODE"
        : "SELECT FROM " + relation.sql() + " LIMIT 0";
  }
}
