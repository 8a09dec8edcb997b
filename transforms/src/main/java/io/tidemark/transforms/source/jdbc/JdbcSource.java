package io.tidemark.transforms.source.jdbc;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.incremental.Snapshot;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.source.Jars;
import io.tidemark.transforms.source.Login;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.Source;
import io.tidemark.transforms.source.SourceSession;
import io.tidemark.transforms.source.Throttle;
import java.sql.Driver;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.ServiceLoader;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A database other than PostgreSQL. It has no snapshot to share, so each range sees its own
 * instant.
 */
public record JdbcSource(JdbcDialect dialect, ExtractSettings settings, Login login, Jars jars)
    implements Source, ResultSetReader.Provider {
  private static final Logger LOG = LoggerFactory.getLogger(JdbcSource.class);

  @Override
  public SourceSession connect(String runId, Consumer<Failure> onLost) {
    return new JdbcSession(this, runId);
  }

  @Override
  public RangeReader reader(String runId, Snapshot snapshot, Throttle throttle) {
    return new JdbcReader(this, runId, throttle);
  }

  @Override
  public Watch watch(String runId) {
    if (!dialect.connector().canWatchTables()) {
      return () -> {};
    }
    JdbcSession session = new JdbcSession(this, runId);
    try {
      session.discover();
      session.disconnect();
      return session::close;
    } catch (RuntimeException e) {
      session.close();
      throw e;
    }
  }

  @Override
  public ResultSetReader resultSetReader(TablePlan table, String runId, Snapshot snapshot) {
    return new JdbcResultSetReader(this, table, runId);
  }

  TableSql sql(TableSpec spec) {
    return new TableSql(dialect, spec, settings.tables());
  }

  /** Starts the run's watch, if the database has one and a connection is to spare. */
  TableWatch watchTables(String runId) {
    return settings.load().maxConnections() > 1
        ? dialect.connector().watchTables(() -> open(runId), runId, settings.load())
        : TableWatch.NONE;
  }

  /** Opens a connection that cannot write, and that is aborted if it stalls. */
  Database open(String runId) {
    Duration patience = settings.load().serverPatience();
    Database database = logIn(runId);
    // Setting up takes no time, so until it is done any silence is a stall.
    AtomicReference<BooleanSupplier> served = new AtomicReference<>(() -> false);
    database.watchForStalls(patience, () -> requireNonNull(served.get()).getAsBoolean());
    try {
      prepare(database);
      Predicate<Database> stillServed = dialect.connector().stillServed(database, patience);
      served.set(new StallCheck(() -> logIn(runId), stillServed, settings.load().stallTimeout()));
      return database;
    } catch (RuntimeException e) {
      database.abandon();
      throw e;
    }
  }

  void prepare(Database database) {
    // This comes first, because a driver with several hosts may now change to a replica.
    database.with(
        connection -> {
          try {
            connection.setReadOnly(true);
          } catch (SQLException e) {
            // SQLite refuses. Queries are checked too, and nothing is committed.
            LOG.debug("The driver cannot make an open connection read-only", e);
          }
          return connection;
        });
    dialect.connector().prepare(database, settings.load());
    database.with(
        connection -> {
          if (connection.getMetaData().supportsTransactions()) {
            connection.setAutoCommit(dialect.connector().commitsEachStatement());
          }
          return connection;
        });
  }

  Database logIn(String runId) {
    Connector connector = dialect.connector();
    String url = settings.connection().url();
    String driverUrl = connector.driverUrl(url, settings.extensions().driverClass() != null);
    String name = "tidemark " + runId;
    return new Database(
        dialect, () -> connector.connect(driver(driverUrl), url, login.driverProperties(), name));
  }

  private Driver driver(String url) throws SQLException {
    String named = settings.extensions().driverClass();
    Iterator<Driver> drivers =
        named != null
            ? List.of(jars.create("driverClass", "driverJars", named, Driver.class)).iterator()
            : ServiceLoader.load(Driver.class, jars.loader()).iterator();
    while (drivers.hasNext()) {
      Driver driver = drivers.next();
      if (driver.acceptsURL(url)) {
        return driver;
      }
    }
    String scheme = url.replaceFirst("(?s)(jdbc:[^:]*:).*", "$1");
    throw new BadOptionException(
        named != null
            ? "--driverClass: %s does not take this %s URL.".formatted(named, scheme)
            : "No driver takes this %s URL. Put %s in the program's lib/ext, or name it in --driverJars."
                .formatted(scheme, dialect.connector().driverJar()));
  }
}
