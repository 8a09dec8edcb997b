package io.tidemark.transforms.source.dialects;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Conditions;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.TableWatch;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether a table was truncated or rebuilt between two of its ranges. The catalogue does not
 * show that, but InnoDB refuses to read such a table under a snapshot from before.
 */
final class MySqlWitness {
  private static final Failure UNKNOWN =
      new Failure(
          Failure.Kind.CONTESTED,
          "The run lost its connection for a while, and the table may have been truncated"
              + " meanwhile. Check the network, or raise --retryCount.");

  /**
   * Where a table's first range began.
   *
   * @param statements the server's start, and how many statements since could have emptied a table
   */
  private record Begun(Database under, String statements) {}

  private final Duration stallTimeout;
  private final Map<String, Begun> tables = new HashMap<>();

  /** The connection that holds the snapshot. */
  private @Nullable Database holder;

  MySqlWitness(Duration stallTimeout) {
    this.stallTimeout = stallTimeout;
  }

  void begin(Database database, SourceTable table) {
    hold(database);
    tables.computeIfAbsent(table.label(), label -> new Begun(database, statements(database)));
  }

  void requireSame(Database database, SourceTable table, Range range) {
    Begun begun = tables.get(table.label());
    if (begun == null) {
      return;
    }
    if (!begun.under().equals(database)) {
      // A new snapshot serves as well as the lost one if no table at all was emptied in between.
      hold(database);
      if (!statements(database).equals(begun.statements())) {
        throw new TidemarkException(UNKNOWN);
      }
      tables.put(table.label(), new Begun(database, begun.statements()));
    }
    int error =
        errorOf(
            database,
            "SELECT 1 FROM "
                + table.parts().get(0).from()
                + Conditions.where(range.bounds())
                + " LIMIT 1");
    if (error != 0) {
      throw new TidemarkException(TableWatch.CHANGED);
    }
  }

  /** Runs a query and keeps none of its locks. Returns the code with which it is refused, or 0. */
  int errorOf(Database database, String query) {
    int error = 0;
    try {
      database.query(query, row -> 1);
    } catch (TidemarkException e) {
      if (e.failure().kind() == Failure.Kind.PASSING) {
        throw e;
      }
      error = MySqlErrors.codeOf(e);
    }
    if (database.equals(holder)) {
      try {
        database.execute("ROLLBACK TO SAVEPOINT unlocked");
      } catch (TidemarkException e) {
        // The transaction has ended, so the connection must be replaced.
        throw new TidemarkException(Failure.Kind.PASSING, e.failure().message(), e);
      }
    }
    return error;
  }

  private void hold(Database database) {
    if (!database.equals(holder)) {
      // If the run freezes, the server ends the idle session and its snapshot.
      database.execute(
          "SET lock_wait_timeout = 1, wait_timeout = " + Math.max(2, stallTimeout.toSeconds()));
      database.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
      database.execute("SAVEPOINT unlocked");
      holder = database;
    }
  }

  private static String statements(Database database) {
    return new MySqlServerFacts().started(database)
        + " "
        + MySqlServerFacts.status(database, "Com_truncate", "Com_alter_table");
  }
}
