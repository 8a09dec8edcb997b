package io.tidemark.transforms.source.jdbc.sqlserver;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.source.jdbc.Connector;
import io.tidemark.transforms.source.jdbc.Database;
import java.util.Optional;

/** Connects to SQL Server. */
final class SqlServerConnector implements Connector {
  @Override
  public String driverJar() {
    return "mssql-jdbc (com.microsoft.sqlserver)";
  }

  @Override
  public Optional<String> applicationProperty() {
    return Optional.of("applicationName");
  }

  @Override
  public void prepare(Database database, LoadSettings load) {
    database.execute("SET LOCK_TIMEOUT " + load.stallTimeout().toMillis());
    // In a deadlock, the server then ends our query rather than the other session's.
    database.execute("SET DEADLOCK_PRIORITY LOW");
    if (database.queryOne(
        "SELECT snapshot_isolation_state FROM sys.databases WHERE name = DB_NAME()",
        row -> row.getInt(1) == 1)) {
      database.execute("SET TRANSACTION ISOLATION LEVEL SNAPSHOT");
    }
  }
}
