package io.tidemark.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.testkit.Await;
import io.tidemark.testkit.Folders;
import io.tidemark.testkit.MariaDb;
import io.trino.tpch.LineItem;
import io.trino.tpch.LineItemGenerator;
import io.trino.tpch.TpchEntity;
import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.SplittableRandom;
import org.postgresql.PGConnection;
import org.postgresql.copy.PGCopyOutputStream;

/** A PostgreSQL with TPC-H's lineitem and a last-updated column, loaded afresh. */
final class Lineitem implements AutoCloseable {
  /** Yields the same text in PostgreSQL and DuckDB if they hold the same rows. */
  static final String CHECKSUM =
      "count(*) || ' ' || sum(l_orderkey) || ' ' || sum(ascii(l_comment)) || ' ' ||"
          + " sum(l_extendedprice) || ' ' || sum(length(l_comment)) || ' ' || sum(l_shipdate - DATE"
          + " '1990-01-01')";

  private static final String CREATE =
      """
      CREATE TABLE lineitem (
        l_orderkey bigint NOT NULL, l_partkey int NOT NULL, l_suppkey int NOT NULL, l_linenumber int NOT NULL,
        l_quantity numeric(15,2) NOT NULL, l_extendedprice numeric(15,2) NOT NULL,
        l_discount numeric(15,2) NOT NULL, l_tax numeric(15,2) NOT NULL,
        l_returnflag char(1) NOT NULL, l_linestatus char(1) NOT NULL,
        l_shipdate date NOT NULL, l_commitdate date NOT NULL, l_receiptdate date NOT NULL,
        l_shipinstruct varchar(25) NOT NULL, l_shipmode varchar(10) NOT NULL, l_comment varchar(44) NOT NULL,
        updated_at timestamptz NOT NULL)\
      """;

  /** The position in /proc/PID/stat. The system ticks of the children follow. */
  private static final int CHILDREN_USER_TICKS = 15;

  private final Path folder;
  private final EmbeddedPostgres server;
  private final Connection connection;

  Lineitem(Path folder, double scale) throws IOException, SQLException {
    this.folder = folder;
    server =
        serverIn(folder)
            .setServerConfig("shared_buffers", "2GB")
            .setServerConfig("maintenance_work_mem", "1GB")
            .setServerConfig("max_wal_size", "8GB")
            .setServerConfig("autovacuum", "off")
            .start();
    connection = server.getPostgresDatabase().getConnection();
    load(scale);
  }

  /** Returns a builder for a new server in the folder. */
  static EmbeddedPostgres.Builder serverIn(Path folder) throws IOException {
    Folders.delete(folder);
    Files.createDirectories(folder);
    return EmbeddedPostgres.builder()
        .setOverrideWorkingDirectory(folder.resolveSibling("binaries").toFile())
        .setDataDirectory(folder)
        .setLocaleConfig("locale", "C")
        .setServerConfig("unix_socket_directories", "");
  }

  private void load(double scale) throws IOException, SQLException {
    connection.setAutoCommit(false);
    execute(CREATE);
    Instant start = Instant.parse("2024-01-01T00:00:00Z");
    SplittableRandom random = new SplittableRandom(1);
    try (OutputStream copy =
        new PGCopyOutputStream(
            connection.unwrap(PGConnection.class),
            "COPY lineitem FROM STDIN (DELIMITER '|', FREEZE)")) {
      for (LineItem item : new LineItemGenerator(scale, 1, 1)) {
        // Stamps rise with the key and no two are alike, as in a table that an application fills.
        Instant stamp =
            start.plus(
                item.getOrderKey() * 1_000_000 + random.nextInt(1_000_000), ChronoUnit.MICROS);
        copy.write((item.toLine() + stamp + "\n").getBytes(UTF_8));
      }
    }
    execute(
        "ALTER TABLE lineitem ADD PRIMARY KEY (l_orderkey, l_linenumber); CREATE ROLE reader LOGIN;"
            + " GRANT SELECT ON lineitem TO reader");
    connection.setAutoCommit(true);
    settle("lineitem");
  }

  /** Leaves the server nothing to catch up on in a table or, with no name, in any. */
  void settle(String table) throws SQLException {
    execute("VACUUM (FREEZE, ANALYZE) " + table);
    execute("CHECKPOINT");
  }

  /** Adds another table of TPC-H, whose first column is its key. */
  void load(String table, String columns, Iterable<? extends TpchEntity> rows)
      throws IOException, SQLException {
    execute("CREATE TABLE " + table + " (" + columns + ")");
    try (OutputStream copy =
        new PGCopyOutputStream(
            connection.unwrap(PGConnection.class),
            "COPY " + table + " FROM STDIN (DELIMITER '|')")) {
      for (TpchEntity row : rows) {
        copy.write(row.toLine().replaceFirst("\\|$", "\n").getBytes(UTF_8));
      }
    }
    execute(
        "ALTER TABLE %1$s ADD PRIMARY KEY (%2$s); GRANT SELECT ON %1$s TO reader"
            .formatted(table, columns.substring(0, columns.indexOf(' '))));
    settle(table);
  }

  /**
   * Adds a schema with the tables t0, t1 and so on.
   *
   * @param query selects a table's rows, and has %s in place of its number
   */
  void createTables(String schema, int count, String query, String key) throws SQLException {
    execute("CREATE SCHEMA %1$s; GRANT USAGE ON SCHEMA %1$s TO reader".formatted(schema));
    for (int i = 0; i < count; i++) {
      execute(
          "CREATE TABLE %1$s AS %2$s; ALTER TABLE %1$s ADD PRIMARY KEY (%3$s); GRANT SELECT ON %1$s TO reader"
              .formatted(schema + ".t" + i, query.formatted(i), key));
    }
    settle("");
  }

  /** Loads the same rows into MariaDB, by way of a file. */
  void copyTo(MariaDb maria, String database, Path file) throws IOException, SQLException {
    try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file))) {
      connection.unwrap(PGConnection.class).getCopyAPI().copyOut("COPY lineitem TO STDOUT", out);
    }
    maria.execute(
        database,
        CREATE.replace(
            "timestamptz NOT NULL",
            "timestamp(6) NOT NULL, PRIMARY KEY (l_orderkey, l_linenumber)"));
    maria.execute(
        database,
        "SET unique_checks = 0, foreign_key_checks = 0; LOAD DATA LOCAL INFILE '"
            + file
            + "' INTO TABLE lineitem; ANALYZE TABLE lineitem");
    Files.delete(file);
  }

  void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  String ask(String expression) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery("SELECT " + expression)) {
      result.next();
      return result.getString(1);
    }
  }

  long rows() throws SQLException {
    return Long.parseLong(ask("count(*) FROM lineitem"));
  }

  long lastKey() throws SQLException {
    return Long.parseLong(ask("max(l_orderkey) FROM lineitem"));
  }

  /**
   * Returns the CPU seconds of all sessions that have ended, or 0 where the system does not tell.
   */
  double serverCpuSeconds() throws Exception {
    Await.until(() -> ask("count(*) FROM pg_stat_activity WHERE usename = 'reader'").equals("0"));
    Path stat =
        Path.of("/proc", Files.readAllLines(folder.resolve("postmaster.pid")).get(0), "stat");
    if (!Files.exists(stat)) {
      return 0;
    }
    // A session leaves the view a moment before the server collects its process.
    Thread.sleep(100);
    String[] fields = Files.readString(stat).split(" ", -1);
    return (Long.parseLong(fields[CHILDREN_USER_TICKS])
            + Long.parseLong(fields[CHILDREN_USER_TICKS + 1]))
        / 100.0;
  }

  String version() throws SQLException {
    return "PostgreSQL " + ask("current_setting('server_version')");
  }

  int port() {
    return server.getPort();
  }

  String url() {
    return "jdbc:postgresql://localhost:" + port() + "/postgres";
  }

  @Override
  public void close() throws IOException, SQLException {
    connection.close();
    server.close();
  }
}
