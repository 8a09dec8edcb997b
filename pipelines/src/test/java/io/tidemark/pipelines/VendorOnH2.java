package io.tidemark.pipelines;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Stands in for SQL Server's and Oracle's drivers: H2 in their modes. Their catalogues are the
 * tables and views of a script, and their functions are those of {@link VendorFunctions}.
 */
public final class VendorOnH2 extends org.h2.Driver {
  /** Syntax that H2 lacks, as a pattern and what takes its place. */
  private static final Map<String, String> SPELLINGS =
      Map.of(
          "^ALTER SESSION.*",
          "SET TIME ZONE 'UTC'",
          "^SET DEADLOCK_PRIORITY (\\w+)",
          "SET @deadlock_priority = '$1'",
          "^SET TRANSACTION ISOLATION",
          "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION",
          "SYSUTCDATETIME\\(\\)",
          "LOCALTIMESTAMP",
          "COUNT_BIG",
          "COUNT",
          " OPTION \\(RECOMPILE\\)$",
          "",
          "@@SPID",
          "SESSION_ID()",
          "@@DBTS",
          "DBTS()",
          "CONVERT\\((varchar\\(30\\)), ([\\w.]+), 126\\)",
          "CAST($2 AS $1)");

  private static final Map<String, String> SQL_SERVER_TYPES =
      Map.of("TIMESTAMP WITH TIME ZONE", "datetimeoffset");
  private static final Map<String, String> ORACLE_TYPES =
      Map.of("DECFLOAT", "NUMBER", "BINARY VARYING", "RAW");

  /** In place of a vendor's code, it makes the driver throw an unchecked exception. */
  static final int DRIVER_BUG = -1;

  private record Fault(String sqlPart, int code) {}

  private static final Map<String, Fault> FAULTS = new ConcurrentHashMap<>();

  static String h2Url(String url) {
    return "jdbc:h2:mem:"
        + databaseOf(url)
        + ";DB_CLOSE_DELAY=-1;MODE="
        + (isOracle(url) ? "Oracle" : "MSSQLServer");
  }

  /** Makes the next statement on a database that has some text fail with a vendor's code. */
  static void failOnce(String database, String sqlPart, int code) {
    FAULTS.put(database, new Fault(sqlPart, code));
  }

  private static String databaseOf(String url) {
    return url.replaceFirst(".*[=/]", "");
  }

  private static boolean isOracle(String url) {
    return url.startsWith("jdbc:oracle");
  }

  @Override
  public boolean acceptsURL(String url) {
    return url.matches("jdbc:(sqlserver|oracle|redshift):.*");
  }

  @Override
  public Connection connect(String url, Properties properties) throws SQLException {
    return (Connection) asVendor(url, Connection.class, DriverManager.getConnection(h2Url(url)));
  }

  private static Object asVendor(String url, Class<?> type, Object real) {
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (proxy, method, arguments) -> {
          if (method.getName().matches("execute.*|prepareStatement") && arguments != null) {
            arguments[0] = translate(url, (String) arguments[0]);
          }
          try {
            Object result = method.invoke(real, arguments);
            return switch (method.getName()) {
              case "createStatement", "executeQuery", "getMetaData" ->
                  asVendor(url, method.getReturnType(), result);
              case "getDatabaseProductName" -> url.split(":", -1)[1];
              case "getColumnTypeName" ->
                  (isOracle(url) ? ORACLE_TYPES : SQL_SERVER_TYPES)
                      .getOrDefault((String) result, (String) result);
              case "getPrimaryKeys" ->
                  ((ResultSet) result).isBeforeFirst()
                      ? result
                      : unenforcedKey((DatabaseMetaData) real, (String) arguments[2]);
              case "getObject" -> isOracle(url) ? result : asOldDriverGivesIt(result);
              default -> result;
            };
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        });
  }

  private static String translate(String url, String given) throws SQLException {
    Fault fault = FAULTS.get(databaseOf(url));
    if (fault != null && given.contains(fault.sqlPart()) && FAULTS.remove(databaseOf(url), fault)) {
      if (fault.code() == DRIVER_BUG) {
        throw new IllegalStateException("A bug in the driver");
      }
      throw new SQLException("Error " + fault.code(), "S0001", fault.code());
    }
    String sql = given;
    for (Map.Entry<String, String> spelling : SPELLINGS.entrySet()) {
      sql = sql.replaceAll(spelling.getKey(), spelling.getValue());
    }
    return sql;
  }

  /** H2 enforces every key, so one that is not enforced is only a row in a table. */
  private static ResultSet unenforcedKey(DatabaseMetaData server, String table)
      throws SQLException {
    PreparedStatement query =
        server
            .getConnection()
            .prepareStatement(
                "SELECT table_name, column_name, 1 AS key_seq FROM sys.unenforced_keys WHERE"
                    + " table_name = ?");
    query.setString(1, table);
    return query.executeQuery();
  }

  private static Object asOldDriverGivesIt(Object value) {
    return (value instanceof OffsetDateTime time && time.getYear() < 1582)
        ? time.minusDays(9)
        : value;
  }
}
