package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;

import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.incremental.Snapshot;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Database;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A reader's transactions. Each locks one part of a table, checks it, and works on it. */
final class PartTransactions implements AutoCloseable {
  /** What importing a snapshot answers once its exporter is gone. */
  private static final Set<String> SNAPSHOT_GONE = Set.of("22023", "42704", "55000");

  /** A table, a column or a schema no longer has the name that was planned with. */
  private static final Set<String> NAME_GONE = Set.of("42P01", "42703", "3F000");

  private final PostgresSource source;
  private final ExtractSettings settings;
  private final String runId;
  private final Snapshot snapshot;
  private @Nullable PostgresConnection connection;

  PartTransactions(PostgresSource source, String runId, Snapshot snapshot) {
    this.source = source;
    this.settings = source.settings();
    this.runId = runId;
    this.snapshot = snapshot;
  }

  /** Connects as the first of a run's readers, and returns the server's major version. */
  int connectFirst() {
    if (connection == null) {
      connection = source.openSecond(runId);
    }
    return connection.version();
  }

  PostgresConnection connected() {
    if (connection == null) {
      connection = source.open(runId);
    }
    return connection;
  }

  /**
   * Does some work on a part. After a fault that may have left the connection busy, the next call
   * opens a new one.
   *
   * @param setUp statements to run first, each after a semicolon
   */
  <T> T on(TablePlan table, SourceTable.Part part, String setUp, Function<Database, T> work) {
    PostgresConnection open = connected();
    boolean reusable = false;
    try {
      begin(open);
      try {
        open.locking(() -> lockAndCheck(open.database(), table, part, setUp));
      } catch (TidemarkException e) {
        if (e.failure().kind() == Failure.Kind.CONTESTED) {
          open.end();
          reusable = true;
        }
        throw e;
      }
      T result = work.apply(open.database());
      List<String> changed = open.endWith(checkAfterwards(table, part));
      reusable = true;
      DefinitionCheck.requireNone(changed);
      return result;
    } catch (TidemarkException e) {
      // A template launch has no launcher to make another pass, so it waits for the lock here.
      throw (PostgresConnection.isLockTimeout(e) && !settings.launch().waits())
          ? new TidemarkException(Failure.Kind.TRANSIENT, e.failure().message(), e)
          : e;
    } finally {
      if (!reusable) {
        close();
      }
    }
  }

  private void begin(PostgresConnection open) {
    try {
      open.begin(snapshot.id());
    } catch (TidemarkException e) {
      throw SNAPSHOT_GONE.contains(Database.stateOf(e))
          ? new TidemarkException(
              Failure.Kind.SNAPSHOT_LOST,
              "The run's snapshot is gone from the server. If that is a standby, turn"
                  + " hot_standby_feedback on or raise max_standby_streaming_delay.",
              e)
          : e;
    }
    if (snapshot.id() == null
        && !open.database()
            .queryBoolean(
                "SELECT txid_snapshot_xmin(txid_current_snapshot()) >= " + snapshot.oldestOpen())) {
      throw new TidemarkException(
          new Failure(
              Failure.Kind.TRANSIENT,
              "A connection reached a replica that is behind the one where the run began. Point"
                  + " --jdbcUrl at one server."));
    }
  }

  /**
   * The locks come first, because COPY takes its snapshot before its locks, and because only a
   * locked table stays as it was checked.
   */
  boolean lockAndCheck(Database database, TablePlan table, SourceTable.Part part, String setUp) {
    // Once Citus has read a shard locally, it refuses an EXPLAIN in the same transaction.
    boolean isLocal = table.spec().table().assurances().inSnapshot();
    String citus = isLocal ? "" : "SET LOCAL citus.enable_local_execution = off; ";
    String lock = citus + "SELECT" + source.sql(table.spec()).from(part, "") + " LIMIT 0; ";
    String check = nameCheck(table, part);
    if (snapshot.id() != null) {
      String others =
          readsOtherRelations(table, part)
              ? DefinitionCheck.ofAllLocked(snapshot) + " UNION ALL "
              : "";
      check += " UNION ALL (" + others + DefinitionCheck.ofTables(part.members(), snapshot) + ")";
    }
    try {
      DefinitionCheck.requireNone(
          database.queryLast(lock + check + setUp, row -> row.getString(1)));
      if (snapshot.id() == null) {
        DefinitionCheck.requireSameColumns(database, table);
      }
      return true;
    } catch (TidemarkException e) {
      throw NAME_GONE.contains(Database.stateOf(e))
          ? new TidemarkException(DefinitionCheck.changed(table.spec().table().name()))
          : e;
    }
  }

  /**
   * Renaming a schema waits for no table's lock, and a function locks its tables only when it is
   * called.
   */
  private String checkAfterwards(TablePlan table, SourceTable.Part part) {
    return (snapshot.id() != null && readsOtherRelations(table, part))
        ? nameCheck(table, part) + " UNION ALL (" + DefinitionCheck.ofAllLocked(snapshot) + ")"
        : nameCheck(table, part);
  }

  private static String nameCheck(TablePlan table, SourceTable.Part part) {
    return "SELECT %s::name WHERE (%s) IS NOT TRUE"
        .formatted(POSTGRES.literal(table.spec().table().name()), part.stillNamed());
  }

  private boolean readsOtherRelations(TablePlan table, SourceTable.Part part) {
    return part.storage() == null
        || part.condition() != null
        || table.spec().table().changesUnseen() != null
        || settings.tables().where() != null;
  }

  @Override
  public void close() {
    if (connection != null) {
      connection.close();
      connection = null;
    }
  }
}
