package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.Objects.requireNonNull;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.incremental.Snapshot;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.source.Login;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.Source;
import io.tidemark.transforms.source.SourceSession;
import io.tidemark.transforms.source.Throttle;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.ResultSetReader;
import io.tidemark.transforms.source.jdbc.TableSql;
import java.net.SocketTimeoutException;
import java.sql.Connection;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.postgresql.Driver;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A PostgreSQL database, read with no privilege but SELECT. */
public record PostgresSource(ExtractSettings settings, Login login)
    implements Source, ResultSetReader.Provider {
  private static final Logger LOG = LoggerFactory.getLogger(PostgresSource.class);

  /** Starts the application_name of every connection. */
  static final String APPLICATION = "tidemark ";

  private static final int POOL_WAIT_MILLIS = 10_000;
  private static final Duration MAX_LOGIN_TIME = Duration.ofSeconds(20);
  private static final Retry WHILE_SESSIONS_END = Retry.steady(4, Duration.ofMillis(200));

  /**
   * When each server was last found unreachable, so that its other connections need not wait to
   * find the same.
   */
  private static final Map<String, Long> UNREACHABLE_AT = new ConcurrentHashMap<>();

  @Override
  public SourceSession connect(String runId, Consumer<Failure> onLost) {
    return new PostgresSession(this, runId, onLost);
  }

  @Override
  public Watch watch(String runId) {
    return LockWatch.on(openSecond(runId), runId, settings.load());
  }

  @Override
  public RangeReader reader(String runId, Snapshot snapshot, Throttle throttle) {
    return new PostgresReader(this, new PartTransactions(this, runId, snapshot), throttle);
  }

  @Override
  public ResultSetReader resultSetReader(TablePlan table, String runId, Snapshot snapshot) {
    return new PostgresResultSetReader(this, table, runId, snapshot);
  }

  TableSql sql(TableSpec spec) {
    return new TableSql(POSTGRES, spec, settings.tables());
  }

  PostgresConnection open(String runId) {
    Database database = connect(runId);
    try {
      return new PostgresConnection(database, settings, backend -> isAtWork(runId, backend));
    } catch (TidemarkException e) {
      database.close();
      throw e;
    }
  }

  /** A connection that this run has just closed may still count against a limit. */
  private Database connect(String runId) {
    return WHILE_SESSIONS_END.on(
        e -> Database.stateOf(e).equals(PostgresDialect.TOO_MANY_CONNECTIONS),
        () -> logIn(runId, Map.of()));
  }

  Database logIn(String runId, Map<String, String> overrides) {
    Properties properties = login.driverProperties();
    properties.putIfAbsent("tcpKeepAlive", "true");
    long seconds = Math.min(MAX_LOGIN_TIME.toSeconds(), settings.load().stallTimeout().toSeconds());
    properties.putIfAbsent(
        "loginTimeout", properties.getOrDefault("connectTimeout", Long.toString(seconds)));
    properties.putIfAbsent("assumeMinServerVersion", "12");
    properties.setProperty(
        "ApplicationName",
        (APPLICATION + runId + " " + properties.getProperty("ApplicationName", "")).strip());
    // Named statements would not survive a pooler that works by transaction.
    properties.setProperty("preferQueryMode", "simple");
    // A reader fetches text of no known encoding as it is.
    properties.setProperty("allowEncodingChanges", "true");
    properties.putAll(overrides);
    String url = settings.connection().url();
    if (Driver.parseURL(url, properties) == null) {
      throw new BadOptionException(
          "--jdbcUrl is not a valid PostgreSQL URL. Check its port and database name.");
    }
    return new Database(POSTGRES, () -> requireNonNull(new Driver().connect(url, properties)));
  }

  /**
   * Asks whether a silent connection may still be answered. If the server or its pool has no free
   * connection, that proves nothing, and the answer is yes.
   *
   * @param backend the process id of its transaction, or 0 if it has not begun one
   */
  private boolean isAtWork(String runId, int backend) {
    Duration timeout = settings.load().stallTimeout();
    Long unreachableAt = UNREACHABLE_AT.get(settings.connection().url());
    if (unreachableAt != null && System.nanoTime() - unreachableAt < timeout.toNanos() / 2) {
      return false;
    }
    Database other;
    try {
      other = logIn(runId, Map.of());
    } catch (TidemarkException | BadOptionException e) {
      boolean unreachable =
          e instanceof TidemarkException fault && Database.stateOf(fault).startsWith("08");
      LOG.info("Cannot connect to check on a silent connection (unreachable: {})", unreachable);
      if (unreachable) {
        UNREACHABLE_AT.put(settings.connection().url(), System.nanoTime());
      }
      return !unreachable;
    }
    try (other) {
      other.setNetworkTimeout((int) timeout.toMillis());
      return other.queryBoolean(
          "SELECT EXISTS (SELECT FROM pg_stat_get_activity(%s) WHERE pid <> pg_backend_pid() AND %s)"
              .formatted(backend, isOf(runId)));
    } catch (TidemarkException e) {
      LOG.info("A check on a silent connection got no answer: {}", e.getMessage());
      return true;
    }
  }

  /**
   * Returns the condition on pg_stat_activity for a run's sessions, which every role can evaluate.
   */
  static String isOf(String runId) {
    return "starts_with(application_name, " + POSTGRES.literal(APPLICATION + runId) + ")";
  }

  /**
   * Opens the first connection besides the one that holds the snapshot. A pooler with room for only
   * one would keep it waiting for as long as the snapshot is held.
   */
  PostgresConnection openSecond(String runId) {
    PostgresConnection second = open(runId);
    Database database = second.database();
    try {
      int usual = database.with(Connection::getNetworkTimeout);
      database.setNetworkTimeout(POOL_WAIT_MILLIS);
      database.execute("SELECT 1");
      database.setNetworkTimeout(usual);
      return second;
    } catch (TidemarkException e) {
      second.close();
      throw (e.getCause() != null && e.getCause().getCause() instanceof SocketTimeoutException)
          ? new TidemarkException(
              Failure.Kind.PERMANENT,
              "A second connection got no answer. If a pooler such as PgBouncer is in between, its"
                  + " pool is too small: give this role at least 2, or use --maxConnections=1"
                  + " --consistency=range.",
              e)
          : e;
    }
  }
}
