package io.tidemark.transforms.source.jdbc.oracle;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.source.jdbc.Connector;
import io.tidemark.transforms.source.jdbc.Database;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.util.Properties;

/** Connects to Oracle Database. */
final class OracleConnector implements Connector {
  @Override
  public String driverJar() {
    return "ojdbc17 (com.oracle.database.jdbc)";
  }

  @Override
  public Connection connect(Driver driver, String url, Properties properties, String application)
      throws SQLException {
    properties.putIfAbsent("v$session.program", application);
    return driver.connect(url, properties);
  }

  /** Text must sort as it compares, whatever the client's language. */
  @Override
  public void prepare(Database database, LoadSettings load) {
    database.execute("ALTER SESSION SET TIME_ZONE = '+00:00' NLS_SORT = BINARY NLS_COMP = BINARY");
  }
}
