package io.tidemark.transforms.source.jdbc.oracle;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.source.jdbc.Connector;
import io.tidemark.transforms.source.jdbc.Database;
import java.util.Optional;

/** Connects to Oracle Database. */
final class OracleConnector implements Connector {
  @Override
  public String driverJar() {
    return "ojdbc17 (com.oracle.database.jdbc)";
  }

  @Override
  public Optional<String> applicationProperty() {
    return Optional.of("v$session.program");
  }

  /** Text must sort as it compares, whatever the client's language. */
  @Override
  public void prepare(Database database, LoadSettings load) {
    database.execute("ALTER SESSION SET TIME_ZONE = '+00:00' NLS_SORT = BINARY NLS_COMP = BINARY");
  }
}
