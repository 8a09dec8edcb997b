package io.tidemark.transforms.source.jdbc;

import io.tidemark.options.LoadSettings;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.Properties;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** How a connection to one kind of database is opened and set up. */
public interface Connector {
  /** Names the jar to add when no driver takes the URL. */
  default String driverJar() {
    return "its JDBC driver's jar";
  }

  /**
   * Returns the URL that a driver must take.
   *
   * @param ownDriver whether the user has named the driver
   */
  default String driverUrl(String url, boolean ownDriver) {
    return url;
  }

  /**
   * Logs in.
   *
   * @param properties the user's, which may be added to
   * @param application what the server should list the connection as
   */
  default Connection connect(Driver driver, String url, Properties properties, String application)
      throws SQLException {
    applicationProperty().ifPresent(name -> properties.putIfAbsent(name, application));
    return driver.connect(url, properties);
  }

  /** Returns the driver's property that names the application to the server. */
  default Optional<String> applicationProperty() {
    return Optional.empty();
  }

  /** Sets a new connection up, so that no value depends on the server's settings. */
  default void prepare(Database database, LoadSettings load) {}

  /** Whether each statement should be a transaction of its own, which then keeps no lock. */
  default boolean commitsEachStatement() {
    return false;
  }

  /**
   * Returns a test of whether the server may still answer this connection. The test runs on another
   * connection. If an account cannot see its own sessions, it is enough that the server can be
   * reached.
   */
  default Predicate<Database> stillServed(Database database, Duration patience) {
    return other -> true;
  }

  default boolean canWatchTables() {
    return false;
  }

  /** Starts a watch on a connection of its own. */
  default TableWatch watchTables(Supplier<Database> opener, String runId, LoadSettings load) {
    return TableWatch.NONE;
  }
}
