package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.source.jdbc.Database;
import java.sql.Connection;
import java.sql.ResultSet;
import java.time.Duration;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;

/**
 * One connection, and the rules for its transactions. They are read-only, they wait for a lock only
 * for an instant, and the server ends them if this process falls silent. All settings end with the
 * transaction, so a pooled connection keeps none.
 */
final class PostgresConnection implements AutoCloseable {
  private static final int OLDEST_VERSION = 12;
  private static final int FIRST_WITH_CONNECTION_CHECK = 14;
  private static final int FIRST_WITH_TRANSACTION_TIMEOUT = 17;

  /**
   * The server looks for a deadlock after a session has waited for a second, and may then abort
   * that session. So we must have stopped waiting long before.
   */
  private static final int LOCK_TIMEOUT_MILLIS = 50;

  /** Outlasts a brief lock, such as the one with which VACUUM shortens a table. */
  static final Retry FOR_A_LOCK = Retry.steady(7, Duration.ofMillis(100));

  private static final String SAVEPOINT = "unlocked";

  private final Database database;
  private final int version;
  private final String settings;
  private volatile int backend;
  private boolean gaveUpOnLock;

  /**
   * Takes over a connection.
   *
   * @param isAtWork asks on another connection whether the given backend may still answer
   */
  PostgresConnection(Database database, ExtractSettings options, IntPredicate isAtWork) {
    this.database = database;
    this.version = database.with(connection -> connection.getMetaData().getDatabaseMajorVersion());
    if (version < OLDEST_VERSION) {
      throw new TidemarkException(
          "The server has version %s, and Tidemark needs PostgreSQL %s or later. Read an older server, or Redshift, with --dialect=generic."
              .formatted(version, OLDEST_VERSION));
    }
    this.settings = settings(options, version);
    database.watchForStalls(options.load().stallTimeout(), () -> isAtWork.test(backend));
  }

  /** Returns the settings of a transaction, each after a semicolon. */
  static String settings(ExtractSettings options, int version) {
    long patience = options.load().serverPatience().toMillis();
    List<String> local =
        List.of(
            "statement_timeout = 0",
            "lock_timeout = " + LOCK_TIMEOUT_MILLIS,
            // These free the locks and the snapshot of a run that is frozen or cut off.
            "idle_in_transaction_session_timeout = " + patience,
            "tcp_user_timeout = " + patience,
            // Text forms must not depend on the role, the server or the JVM.
            "TimeZone = 'UTC'",
            "IntervalStyle = iso_8601",
            "extra_float_digits = 3",
            "bytea_output = hex",
            // One backend per connection, no compile time, and rows in the order of their pages.
            "max_parallel_workers_per_gather = 0",
            "jit = off",
            "synchronize_seqscans = off",
            // A default partition's bounds may have shrunk since the snapshot, so they must not
            // rule out its rows.
            "constraint_exclusion = partition",
            // Off makes a policy raise an error, where on would hide rows.
            "row_security = " + options.tables().acceptRowSecurity());
    return local.stream().map(setting -> "; SET LOCAL " + setting).collect(joining())
        + (version >= FIRST_WITH_TRANSACTION_TIMEOUT ? "; SET LOCAL transaction_timeout = 0" : "");
  }

  Database database() {
    return database;
  }

  /** Whether the database takes any bytes as text. */
  boolean holdsUncheckedText() {
    PGConnection driver = database.with(connection -> connection.unwrap(PGConnection.class));
    return "SQL_ASCII".equals(driver.getParameterStatus("server_encoding"));
  }

  int version() {
    return version;
  }

  /**
   * Begins a transaction in which each statement sees its own instant, or else the given snapshot.
   */
  void begin(@Nullable String snapshotId) {
    String start =
        snapshotId == null
            ? "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY"
            : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT "
                + POSTGRES.literal(snapshotId);
    // Without the check, a query of a run that was killed would keep its locks until its first row.
    String check =
        version < FIRST_WITH_CONNECTION_CHECK
            ? ""
            : ", CASE WHEN version() ~ 'linux' THEN set_config('client_connection_check_interval',"
                + " '1s', true) END";
    begin(start, "pg_backend_pid()" + check, row -> true);
  }

  /** Begins a transaction with a new snapshot, and returns what a select list gives in it. */
  <T> T beginSnapshot(String selectList, Database.Call<ResultSet, T> reader) {
    return begin(
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        selectList + ", pg_backend_pid()",
        reader);
  }

  private <T> T begin(String start, String selectList, Database.Call<ResultSet, T> reader) {
    return database
        .queryLast(
            start + settings + "; SELECT " + selectList + "; SAVEPOINT " + SAVEPOINT,
            row -> {
              backend = row.getInt("pg_backend_pid");
              return reader.apply(row);
            })
        .get(0);
  }

  /**
   * Does work that takes locks, and keeps them. While another session holds one of them, it drops
   * all locks and tries again, for about a second. Once that has failed it tries only once until
   * some work succeeds, so that a hundred locked tables do not take a hundred seconds.
   */
  <T> T locking(Supplier<T> work) {
    try {
      T result =
          FOR_A_LOCK.on(e -> isLockTimeout(e) && !gaveUpOnLock, () -> unlockingOnFault(work));
      gaveUpOnLock = false;
      return result;
    } catch (TidemarkException e) {
      gaveUpOnLock |= isLockTimeout(e);
      throw e;
    }
  }

  /** The same, but it drops the locks afterwards. A fault does not end the transaction. */
  <T> T briefly(Supplier<T> work) {
    T result = locking(work);
    unlock();
    return result;
  }

  private <T> T unlockingOnFault(Supplier<T> work) {
    try {
      return work.get();
    } catch (TidemarkException | BadOptionException e) {
      if (!database.with(Connection::isClosed)) {
        unlock();
      }
      throw e;
    }
  }

  /** Drops every lock of the transaction, those on the catalogue too. */
  void unlock() {
    database.execute("ROLLBACK TO " + SAVEPOINT);
  }

  static boolean isLockTimeout(TidemarkException fault) {
    return Database.stateOf(fault).equals(PostgresDialect.LOCK_NOT_AVAILABLE);
  }

  /** Ends the transaction. */
  void end() {
    backend = 0;
    database.execute("ROLLBACK");
  }

  /** Ends the transaction in the round trip of a last query, and returns that query's texts. */
  List<String> endWith(String query) {
    backend = 0;
    return database.queryLast(query + "; ROLLBACK", row -> row.getString(1));
  }

  /** Does some work in a transaction of its own. */
  <T> T inTransaction(Supplier<T> work) {
    begin(null);
    try {
      return work.get();
    } finally {
      if (!database.with(Connection::isClosed)) {
        end();
      }
    }
  }

  @Override
  public void close() {
    database.close();
  }
}
