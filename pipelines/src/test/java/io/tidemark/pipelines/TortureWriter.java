package io.tidemark.pipelines;

import io.tidemark.transforms.fault.Retry;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * One client of the torture test. Every transaction leaves the sum of {@code credit} in each table,
 * and of {@code amount} in both, at 0. It locks only rows of its own, by their keys, so writers
 * never wait for each other.
 */
final class TortureWriter implements HarmMonitor.Step {
  static final int SLOTS = 150;

  private static final String NOW = "current_timestamp(6)";

  /** A last-updated filter alone finds the first five. The others are forgotten and backdated. */
  private static final List<String> CURSOR =
      List.of(NOW, NOW, NOW, "NULL", NOW + " + interval '1' year", "changed", "'2001-01-01'");

  private record Row(String table, String id, long amount, long credit) {}

  private final ReentrantReadWriteLock gate;
  private final int owner;
  private final List<String> stamps;
  private final Random random;
  private final AtomicLong commits = new AtomicLong();

  /** Each transaction holds the gate's read lock. */
  TortureWriter(ReentrantReadWriteLock gate, int owner, boolean backdates, long seed) {
    this.gate = gate;
    this.owner = owner;
    this.stamps = backdates ? CURSOR : CURSOR.subList(0, 5);
    this.random = new Random(seed);
  }

  @Override
  public void run(Connection connection) throws SQLException {
    connection.setAutoCommit(false);
    gate.readLock().lock();
    try {
      transact(connection);
    } finally {
      gate.readLock().unlock();
    }
    Retry.pause(Duration.ofMillis(30));
  }

  private void transact(Connection connection) throws SQLException {
    for (int steps = 1 + random.nextInt(3); steps > 0; steps--) {
      Savepoint savepoint = connection.setSavepoint();
      step(connection);
      if (random.nextInt(10) == 0) {
        connection.rollback(savepoint);
      }
    }
    // A late commit. It ends early for a fault, which must strike while its run is at work.
    for (int naps = random.nextInt(8) == 0 ? random.nextInt(50) : 0;
        naps > 0 && !gate.hasQueuedThreads();
        naps--) {
      Retry.pause(Duration.ofMillis(10));
    }
    connection.commit();
    commits.incrementAndGet();
  }

  private void step(Connection connection) throws SQLException {
    String table = random.nextBoolean() ? "a" : "b";
    int slot = random.nextInt(SLOTS);
    Row row = find(connection, table, slot);
    if (row == null) {
      Sql.execute(
          connection, "INSERT INTO %s (owner, slot) VALUES (%s, %s)".formatted(table, owner, slot));
      return;
    }
    int choice = random.nextInt(7);
    String otherTable = choice < 2 ? TortureSource.otherThan(table) : table;
    Row other = find(connection, otherTable, (slot + 1 + random.nextInt(SLOTS - 1)) % SLOTS);
    int sum = 1 + random.nextInt(1000);
    if (other == null) {
      return;
    }
    switch (choice) {
      case 0, 1 -> {
        add(connection, row, -sum, 0);
        add(connection, other, sum, 0);
      }
      case 2, 3 -> {
        add(connection, row, 0, -sum);
        add(connection, other, 0, sum);
      }
      case 4 -> update(connection, row, "id = DEFAULT, changed = " + stamp());
      case 5 -> update(connection, row, "amount = amount");
      default -> {
        add(connection, other, row.amount(), row.credit());
        Sql.execute(connection, "DELETE FROM %s WHERE id = '%s'".formatted(table, row.id()));
      }
    }
  }

  private Row find(Connection connection, String table, int slot) throws SQLException {
    List<String> rows =
        Sql.query(
            connection,
            "SELECT id, amount, credit FROM %s WHERE owner = %s AND slot = %s"
                .formatted(table, owner, slot));
    if (rows.isEmpty()) {
      return null;
    }
    String[] values = rows.get(0).split("\\|", -1);
    return new Row(table, values[0], Long.parseLong(values[1]), Long.parseLong(values[2]));
  }

  private void add(Connection connection, Row row, long amount, long credit) throws SQLException {
    update(
        connection,
        row,
        "amount = amount + %s, credit = credit + %s, changed = %s"
            .formatted(amount, credit, stamp()));
  }

  private static void update(Connection connection, Row row, String assignments)
      throws SQLException {
    Sql.execute(
        connection,
        "UPDATE %s SET %s WHERE id = '%s'".formatted(row.table(), assignments, row.id()));
  }

  private String stamp() {
    return stamps.get(random.nextInt(stamps.size()));
  }

  long commits() {
    return commits.get();
  }
}
