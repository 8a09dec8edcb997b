package io.tidemark.transforms.source.jdbc;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.change.Snapshot;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.source.Jars;
import io.tidemark.transforms.source.Login;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.Source;
import io.tidemark.transforms.source.SourceSession;
import io.tidemark.transforms.source.Throttle;
import java.sql.Driver;
import java.sql.SQLException;
import java.util.Iterator;
import java.util.List;
import java.util.ServiceLoader;
import java.util.function.Consumer;

/**
 * A database other than PostgreSQL. It has no snapshot to share, so each range sees its own
 * instant.
 */
public record JdbcSource(JdbcDialect dialect, ExtractSettings settings, Login login, Jars jars)
    implements Source {
  @Override
  public SourceSession connect(String runId, Consumer<Failure> onLost) {
    return new JdbcSession(this, runId);
  }

  @Override
  public RangeReader reader(String runId, Snapshot snapshot, Throttle throttle) {
    return new JdbcReader(this, runId, throttle);
  }

  /** Opens a connection whose transactions are never committed. */
  Database open(String runId) {
    Connector connector = dialect.connector();
    String url = settings.connection().url();
    Database database;
    try {
      Driver driver = driver(connector.driverUrl(url, settings.extensions().driverClass() != null));
      database =
          new Database(
              connector.connect(driver, url, login.driverProperties(), "tidemark " + runId),
              dialect);
    } catch (SQLException e) {
      Failure failure = dialect.explain(e);
      throw new TidemarkException(failure.kind(), failure.message(), e);
    }
    try {
      connector.prepare(database, settings.load());
      database.with(
          connection -> {
            try {
              connection.setReadOnly(true);
            } catch (SQLException fixedWhenOpened) {
              // As with SQLite. Queries are checked too, and nothing is committed.
            }
            if (connection.getMetaData().supportsTransactions()) {
              connection.setAutoCommit(false);
            }
            return connection;
          });
      return database;
    } catch (TidemarkException e) {
      database.close();
      throw e;
    }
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
