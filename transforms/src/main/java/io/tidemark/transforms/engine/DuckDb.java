package io.tidemark.transforms.engine;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.store.Store;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.UUID;
import org.duckdb.DuckDBConnection;
import org.duckdb.DuckDBDriver;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Embedded DuckDB. All connections of a process share one memory limit, and spill beyond it. */
public final class DuckDb implements SqlEngine {
  private static final String MEMORY_LIMIT = "900MB";

  private static final Logger LOG = LoggerFactory.getLogger(DuckDb.class);
  private static final int LOGGED_CHARACTERS = 100;

  private static @Nullable DuckDBConnection shared;

  private @Nullable Connection connection;

  /** Connects on first use: loading the engine takes longer than many runs need it for. */
  public DuckDb() {}

  private static synchronized Connection connect() throws SQLException {
    if (shared == null) {
      Properties settings = new Properties();
      settings.setProperty("memory_limit", MEMORY_LIMIT);
      settings.setProperty("temp_directory", privateSpillFolder());
      settings.setProperty("autoinstall_known_extensions", "false");
      settings.setProperty("enable_external_file_cache", "false");
      shared = new DuckDBDriver().connect("jdbc:duckdb:", settings).unwrap(DuckDBConnection.class);
      try (Statement statement = shared.createStatement()) {
        statement.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'");
      }
    }
    return shared.duplicate();
  }

  /** Spilled rows are the user's data, so other users of the machine must not see them. */
  private static String privateSpillFolder() {
    Store temporary = Store.at(System.getProperty("java.io.tmpdir"));
    String folder = "tidemark-spill-" + UUID.randomUUID();
    temporary.createPrivateFolder(folder);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> temporary.delete(folder)));
    return temporary.locate(folder);
  }

  @Override
  public void execute(String sql) {
    query(sql);
  }

  @Override
  public List<List<@Nullable String>> query(String sql) {
    try {
      try {
        return run(sql);
      } catch (SQLException e) {
        if (!String.valueOf(e.getMessage()).contains("Out of Memory")) {
          throw e;
        }
        // Very wide rows cannot all be spilled. The default limit is most of the machine's memory.
        run("RESET memory_limit");
        return run(sql);
      }
    } catch (SQLException e) {
      String cause =
          String.valueOf(e.getMessage())
              .lines()
              .filter(line -> line.contains("Error:"))
              .reduce((first, second) -> second)
              .orElse(e.toString());
      throw new TidemarkException(
          Failure.Kind.PERMANENT, "Could not work on the stored files: " + cause, e);
    }
  }

  private List<List<@Nullable String>> run(String sql) throws SQLException {
    if (connection == null) {
      connection = connect();
    }
    long started = System.nanoTime();
    List<List<@Nullable String>> rows = new ArrayList<>();
    try (Statement statement = connection.createStatement()) {
      ResultSet result = statement.execute(sql) ? statement.getResultSet() : null;
      while (result != null && result.next()) {
        List<@Nullable String> row = new ArrayList<>();
        for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
          row.add(result.getString(i));
        }
        rows.add(row);
      }
    }
    LOG.info(
        "{} ms: {}",
        (System.nanoTime() - started) / 1_000_000,
        sql.substring(0, Math.min(sql.length(), LOGGED_CHARACTERS)));
    return rows;
  }

  @Override
  public void close() {
    try {
      if (connection != null) {
        connection.close();
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
