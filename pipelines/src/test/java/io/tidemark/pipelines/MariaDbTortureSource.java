package io.tidemark.pipelines;

import io.tidemark.testkit.Folders;
import io.tidemark.testkit.MariaDb;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** MariaDB under torture. */
final class MariaDbTortureSource extends TortureSource {
  private static final int NO_SUCH_SESSION = 1094;

  private static final String LOCKS_OF_RUNS =
      "information_schema.metadata_lock_info held JOIN information_schema.processlist run ON run.id"
          + " = held.thread_id AND run.user = 'reader' AND held.table_name IN ('a', 'b')";

  private final MariaDb server;
  private final Path backup;

  MariaDbTortureSource(Path folder, long seed) throws Exception {
    super(seed);
    backup = folder.resolve("backup");
    server =
        new MariaDb(
            folder.resolve("server"),
            "--plugin-load-add=metadata_lock_info",
            // A server that starts deletes the temporary tables that it finds, even those of
            // another.
            "--tmpdir=" + folder.resolve("server"),
            // Commits survive the death of the process.
            "--innodb-flush-log-at-trx-commit=2",
            "--innodb-log-file-size=8M",
            // Writers share no rows, so one that waits for a row waits for a run.
            "--innodb-lock-wait-timeout=2");
    server.execute("", "CREATE DATABASE " + DATABASE);
    execute(
        """
        CREATE SEQUENCE ids;
        CREATE TABLE a (id bigint PRIMARY KEY DEFAULT nextval(ids), %1$s);
        CREATE TABLE b (id uuid PRIMARY KEY DEFAULT uuid(), %1$s) PARTITION BY KEY (id) PARTITIONS 2
        """
            .formatted(COLUMNS + ", changed timestamp(6) NULL DEFAULT current_timestamp(6)"));
    start();
    crash();
  }

  @Override
  boolean hasSnapshots() {
    return false;
  }

  @Override
  int port() {
    return server.port();
  }

  @Override
  String url(int port) {
    return "jdbc:mariadb://127.0.0.1:" + port + "/" + DATABASE;
  }

  @Override
  public Connection connect() throws SQLException {
    Connection connection = server.connect(DATABASE);
    // Without gap locks, which would make writers wait for each other.
    connection.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
    return connection;
  }

  @Override
  String cursorInMicroseconds() {
    return "CAST(unix_timestamp(changed) * 1000000 AS SIGNED)";
  }

  @Override
  List<String> sessionsOfRuns() throws SQLException {
    return query("SELECT id FROM information_schema.processlist WHERE user = 'reader'");
  }

  @Override
  boolean isLockedByARun(Connection connection, String table) throws SQLException {
    return Sql.query(connection, "SELECT held.table_name FROM " + LOCKS_OF_RUNS).contains(table);
  }

  /**
   * The server names no blockers, so this takes a run that holds a table which the waiter names.
   */
  @Override
  public List<HarmMonitor.Wait> waitsForRuns(Connection connection) throws SQLException {
    return waits(
        connection,
        """
        SELECT waiter.query_id, run.id, waiter.info, concat_ws(', ', run.command, run.state, run.info)
        FROM information_schema.processlist waiter JOIN %s
        WHERE waiter.user = 'root' AND waiter.state LIKE 'Waiting for table%%'
          AND waiter.info REGEXP CONCAT('[[:<:]]', held.table_name, '[[:>:]]')
        """
            .formatted(LOCKS_OF_RUNS));
  }

  @Override
  public void terminate(String session) throws SQLException {
    try {
      execute("KILL " + session);
    } catch (SQLException e) {
      if (e.getErrorCode() != NO_SUCH_SESSION) {
        throw e;
      }
    }
  }

  @Override
  void crash() throws Exception {
    crashAndCopy(server.dataFolder(), backup);
  }

  @Override
  void restore() throws Exception {
    crashAndCopy(backup, server.dataFolder());
  }

  private void crashAndCopy(Path from, Path to) throws Exception {
    harm.duringOutage(
        () -> {
          server.kill();
          Folders.delete(to);
          Folders.copy(from, to);
          server.recover();
        });
  }

  @Override
  String retype(String table, String column) {
    return "ALTER TABLE %s MODIFY %s bigint".formatted(table, column);
  }

  @Override
  String reindex(String table) {
    return "ALTER TABLE %s FORCE".formatted(table);
  }

  @Override
  void rewrite(String table) throws Exception {
    maintain("ALTER TABLE %s FORCE, ALGORITHM = COPY".formatted(table));
  }

  /** TRUNCATE commits by itself here, so a run may find the table empty. */
  @Override
  void truncate(String table) throws Exception {
    String refilled =
        String.join(", ", columns(table))
            .replace("credit", "-credit")
            .replace("changed", "current_timestamp(6)");
    maintain(
        "CREATE TEMPORARY TABLE kept SELECT * FROM %s WHERE amount <> 0 OR credit <> 0"
            .formatted(table),
        "TRUNCATE " + table,
        "INSERT INTO %s SELECT %s FROM kept".formatted(table, refilled));
  }

  @Override
  void closeServer() {
    server.close();
  }
}
