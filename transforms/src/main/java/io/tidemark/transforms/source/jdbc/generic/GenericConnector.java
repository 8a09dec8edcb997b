package io.tidemark.transforms.source.jdbc.generic;

import io.tidemark.transforms.source.jdbc.Connector;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.util.Locale;
import java.util.Properties;

/** Connects through any JDBC driver. */
final class GenericConnector implements Connector {
  @Override
  public Connection connect(Driver driver, String url, Properties properties, String application)
      throws SQLException {
    // These drivers would create a database at a mistyped path.
    if (url.startsWith("jdbc:sqlite:")) {
      properties.putIfAbsent("open_mode", "1");
    } else if (url.startsWith("jdbc:h2:") && !url.toUpperCase(Locale.ROOT).contains("IFEXISTS")) {
      properties.putIfAbsent("IFEXISTS", "TRUE");
    } else if (url.startsWith("jdbc:postgresql:")) {
      properties.putIfAbsent("ApplicationName", application);
    }
    return driver.connect(url, properties);
  }
}
