package io.tidemark.transforms.source.dialects;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.source.jdbc.Connector;
import io.tidemark.transforms.source.jdbc.Database;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.util.Map;
import java.util.Properties;

/** Connects to MySQL or MariaDB, with TLS whenever the server offers it. */
final class MySqlConnector implements Connector {
  /** A server's sql_select_limit would cut results short without a word. */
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
    return negotiate(
        driver,
        driverUrl(url, false),
        new MySqlProperties(url, properties),
        application + " " + url);
  }

  /** MariaDB's driver either insists on TLS or does without it. */
  private static Connection negotiate(
      Driver driver, String url, MySqlProperties properties, String attempt) throws SQLException {
    boolean optional = properties.tls() == MySqlProperties.Tls.PREFERRED;
    if (!(optional && attempt.equals(withoutTls))) {
      try {
        return driver.connect(url, properties.with(properties.tls()));
      } catch (SQLException e) {
        if (!optional || !MySqlErrors.meansNoTls(e)) {
          throw e;
        }
        withoutTls = attempt;
      }
    }
    return driver.connect(url, properties.with(MySqlProperties.Tls.DISABLED));
  }

  @Override
  public void prepare(Database database, LoadSettings load) {
    database.execute(
        "SET "
            + EXACT_RESULTS
            + ", net_write_timeout = 3600 /*M!100100 , max_statement_time = 0 */ /*!50708 ,"
            + " max_execution_time = 0 */");
    database.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY");
  }
}
