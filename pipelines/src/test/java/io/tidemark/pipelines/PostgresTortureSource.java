package io.tidemark.pipelines;

import io.tidemark.testkit.Folders;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** PostgreSQL under torture. Table b has two partitions. */
final class PostgresTortureSource extends TortureSource {
  private final TestServer server =
      TestServer.create("min_wal_size", "32MB", "max_wal_size", "32MB");
  private Path backup;

  PostgresTortureSource(long seed) throws Exception {
    super(seed);
    server.execute("postgres", "CREATE DATABASE " + DATABASE);
    execute(
        """
        CREATE TABLE a (id bigserial PRIMARY KEY, %1$s);
        CREATE TABLE b (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), %1$s) PARTITION BY HASH (id);
        CREATE TABLE b0 PARTITION OF b FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE b1 PARTITION OF b FOR VALUES WITH (MODULUS 2, REMAINDER 1)
        """
            .formatted(COLUMNS + ", changed timestamptz DEFAULT now()"));
    start();
    harm.duringOutage(() -> backup = server.backup());
  }

  @Override
  boolean hasSnapshots() {
    return true;
  }

  @Override
  int port() {
    return server.port();
  }

  @Override
  String url(int port) {
    return "jdbc:postgresql://localhost:" + port + "/" + DATABASE;
  }

  @Override
  public Connection connect() throws SQLException {
    return server.connect(DATABASE);
  }

  @Override
  String cursorInMicroseconds() {
    return "(extract(epoch FROM changed) * 1e6)::int8";
  }

  @Override
  List<String> sessionsOfRuns() throws SQLException {
    return query("SELECT pid FROM pg_stat_activity WHERE usename = 'reader'");
  }

  @Override
  boolean isLockedByARun(Connection connection, String table) throws SQLException {
    return !Sql.query(
            connection,
            "SELECT FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE usename = 'reader' AND"
                + " relation::regclass::text LIKE '%s%%'".formatted(table))
        .isEmpty();
  }

  @Override
  public List<HarmMonitor.Wait> waitsForRuns(Connection connection) throws SQLException {
    return waits(
        connection,
        """
        SELECT waiter.pid || ' ' || waiter.xact_start, run.pid, waiter.query,
          concat_ws(', ', run.application_name, run.state, run.wait_event, run.query)
        FROM pg_stat_activity waiter JOIN pg_stat_activity run ON run.pid = ANY (pg_blocking_pids(waiter.pid))
        WHERE waiter.wait_event_type = 'Lock' AND waiter.usename = 'postgres' AND run.usename = 'reader'
        """);
  }

  @Override
  public void terminate(String session) throws SQLException {
    query("SELECT pg_terminate_backend(" + session + ")");
  }

  @Override
  void crash() throws Exception {
    Folders.delete(backup);
    harm.duringOutage(() -> backup = server.crashAndBackUp());
  }

  @Override
  void restore() throws Exception {
    String lastId = query("SELECT txid_current()").get(0);
    harm.duringOutage(() -> server.restore(backup));
    // Transaction ids that had gone backwards would give the restore away.
    execute("DO 'BEGIN WHILE txid_current() < %s LOOP COMMIT; END LOOP; END'".formatted(lastId));
  }

  @Override
  String retype(String table, String column) {
    return "ALTER TABLE %s ALTER %s TYPE bigint USING slot".formatted(table, column);
  }

  @Override
  String reindex(String table) {
    return "REINDEX TABLE " + table;
  }

  @Override
  void rewrite(String table) throws Exception {
    maintain("VACUUM FULL " + table);
  }

  @Override
  void truncate(String table) throws Exception {
    maintain("BEGIN", refill(table), "COMMIT");
  }

  /**
   * Changes both partitions of b in one transaction, in either order, with a pause in between. Some
   * pauses outlast deadlock_timeout: a run that waits that long has had its one check for a
   * deadlock, so the server would end this transaction instead.
   */
  void maintainPartitions() throws Exception {
    int first = random.nextInt(2);
    double seconds = random.nextInt(4) == 0 ? 1.5 : random.nextInt(150) / 1000.0;
    maintain(
        "BEGIN", replace(first), "SELECT pg_sleep(" + seconds + ")", replace(1 - first), "COMMIT");
  }

  /** A truncation locks only the partition. The other two ways lock the parent first. */
  private String replace(int remainder) {
    String partition = "b" + remainder;
    String detach = "ALTER TABLE b DETACH PARTITION " + partition + ";";
    String attach =
        ";ALTER TABLE b ATTACH PARTITION %s FOR VALUES WITH (MODULUS 2, REMAINDER %s)"
            .formatted(partition, remainder);
    return switch (random.nextInt(4)) {
      case 0 -> detach + "UPDATE " + partition + " SET credit = -credit" + attach;
      case 1 ->
          detach
              + keep(partition)
              + "DROP TABLE %1$s; CREATE TABLE %1$s (LIKE b); INSERT INTO %1$s TABLE kept_%1$s"
                  .formatted(partition)
              + attach;
      default -> refill(partition);
    };
  }

  private static String refill(String table) {
    return keep(table) + "TRUNCATE %1$s; INSERT INTO %1$s TABLE kept_%1$s".formatted(table);
  }

  /** The credits change sign, so a mixture of old and new rows does not add up. */
  private static String keep(String table) {
    return "CREATE TEMP TABLE kept_%1$s AS SELECT * FROM %1$s WHERE amount <> 0 OR credit <> 0; UPDATE kept_%1$s SET credit = -credit;"
        .formatted(table);
  }

  @Override
  void closeServer() {
    server.close();
  }
}
