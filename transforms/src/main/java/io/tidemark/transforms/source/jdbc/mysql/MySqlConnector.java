package io.tidemark.transforms.source.jdbc.mysql;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.source.jdbc.Connector;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.TableWatch;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Connects to MySQL or MariaDB, with TLS whenever the server offers it. */
final class MySqlConnector implements Connector {
  private static final Logger LOG = LoggerFactory.getLogger(MySqlConnector.class);

  /** A server's sql_select_limit would silently truncate results. */
  private static final String EXACT_RESULTS =
      "time_zone='+00:00',sql_select_limit=18446744073709551615,character_set_results=utf8mb4";

  /**
   * The run and address that last met a server without TLS. Servers count abandoned handshakes
   * against the client's host, so a run does not repeat one for each connection.
   */
  private static volatile String withoutTls = "";

  @Override
  public String driverUrl(String url, boolean ownDriver) {
    return ownDriver ? url : url.replaceFirst("^jdbc:mysql:", "jdbc:mariadb:");
  }

  @Override
  public Connection connect(Driver driver, String url, Properties properties, String application)
      throws SQLException {
    properties.putIfAbsent("connectionAttributes", "program_name:" + application.replace(' ', '-'));
    properties.putIfAbsent("connectTimeout", "20000");
    properties.putAll(
        Map.of("tinyInt1isBit", "false", "yearIsDateType", "false", "allowLocalInfile", "false"));
    // As a property, it also holds on the connections that a driver with several hosts opens.
    properties.merge(
        "sessionVariables",
        EXACT_RESULTS,
        (given, ours) -> "".equals(given) ? ours : given + "," + ours);
    if (!driver.getClass().getName().startsWith("org.mariadb.")) {
      // Without it, MySQL's driver holds a whole result in memory.
      properties.putIfAbsent("useCursorFetch", "true");
      // Text is taken as the bytes that arrive.
      properties.put("characterSetResults", "UTF-8");
      return driver.connect(url, properties);
    }
    String attempt = application + " " + url;
    return negotiate(driver, driverUrl(url, false), new MySqlProperties(url, properties), attempt);
  }

  /** MariaDB's driver either insists on TLS or does without it. */
  private static Connection negotiate(
      Driver driver, String url, MySqlProperties properties, String attempt) throws SQLException {
    boolean optional = properties.tls() == MySqlProperties.Tls.PREFERRED;
    if (!(optional && attempt.equals(withoutTls))) {
      try {
        return MySqlSockets.connect(driver, url, properties.with(properties.tls()));
      } catch (SQLException e) {
        if (!optional || !MySqlErrors.meansNoTls(e)) {
          throw e;
        }
        LOG.info("The server offers no TLS, so the connection is not encrypted");
        withoutTls = attempt;
      }
    }
    return MySqlSockets.connect(driver, url, properties.with(MySqlProperties.Tls.DISABLED));
  }

  /**
   * A statement whose client takes nothing more ends, and frees its tables, after
   * net_write_timeout.
   */
  @Override
  public void prepare(Database database, LoadSettings load) {
    database.execute(
        "SET %s, lock_wait_timeout = 2, net_write_timeout = %s /*M!100100 , max_statement_time = 0 */ /*!50708 , max_execution_time = 0 */"
            .formatted(EXACT_RESULTS, load.serverPatience().toSeconds()));
    database.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY");
  }

  @Override
  public boolean commitsEachStatement() {
    return true;
  }

  /** If a session has long been idle, our query or its answer was lost on the way. */
  @Override
  public Predicate<Database> stillServed(Database database, Duration patience) {
    String id = database.queryText("SELECT CONNECTION_ID()");
    String server = serverOf(database);
    String query =
        "SELECT 1 FROM information_schema.processlist WHERE id = %s AND %s AND (command <> 'Sleep' OR time < %s)"
            .formatted(id, MySqlServerFacts.OWN_ACCOUNT, patience.toSeconds());
    // Behind a load balancer, another server knows nothing of the session.
    return other -> !serverOf(other).equals(server) || !other.query(query, row -> 1).isEmpty();
  }

  private static String serverOf(Database database) {
    return database.queryText("SELECT CONCAT(@@hostname, ':', @@port)");
  }

  @Override
  public boolean canWatchTables() {
    return true;
  }

  @Override
  public TableWatch watchTables(Supplier<Database> opener, String runId, LoadSettings load) {
    try {
      return new MySqlWatch(opener, runId, load.stallTimeout());
    } catch (TidemarkException e) {
      if (MySqlErrors.meansNoRoom(e)) {
        LOG.warn("No connection is free to watch the tables for locks and truncation");
        return TableWatch.NONE;
      }
      throw e;
    }
  }
}
