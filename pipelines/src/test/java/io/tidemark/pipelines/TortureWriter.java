package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.transforms.fault.Retry;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One client of the torture test. It works on rows of its own, found by a slot number, and every
 * transaction leaves the sum of {@code credit} in each table, and of {@code amount} in both, at 0.
 */
final class TortureWriter implements Runnable {
  static final int SLOTS = 150;

  private static final List<String> STAMPS =
      List.of("now()", "now()", "now()", "changed", "NULL", "'2001-01-01Z'", "'2999-01-01Z'");

  private final Callable<Connection> connect;
  private final int owner;
  private final Random random;
  private final Object busy = new Object();
  private final AtomicLong commits = new AtomicLong();
  private volatile boolean paused;
  private volatile boolean stopped;
  private volatile SQLException mistake;

  TortureWriter(Callable<Connection> connect, int owner, long seed) {
    this.connect = connect;
    this.owner = owner;
    this.random = new Random(seed);
  }

  @Override
  public void run() {
    while (!stopped) {
      try (Connection connection = connect.call()) {
        connection.setAutoCommit(false);
        while (!stopped) {
          synchronized (busy) {
            if (!paused) {
              transact(connection);
            }
          }
          Retry.pause(Duration.ofMillis(20));
        }
      } catch (Exception e) {
        // A restart, a deadlock with DDL and the like. Anything else is a mistake in this test.
        if (e instanceof SQLException error
            && !String.valueOf(error.getSQLState()).matches("(08|40|57).*")) {
          mistake = error;
        }
        Retry.pause(Duration.ofMillis(50));
      }
    }
  }

  private void transact(Connection connection) throws SQLException {
    for (int steps = 1 + random.nextInt(3); steps > 0; steps--) {
      Savepoint savepoint = connection.setSavepoint();
      if (!step(connection) || random.nextInt(10) == 0) {
        connection.rollback(savepoint);
      }
    }
    if (random.nextInt(8) == 0) {
      Retry.pause(Duration.ofMillis(random.nextInt(500)));
    }
    connection.commit();
    commits.incrementAndGet();
  }

  /** Returns false if a row that it needed was not there. */
  private boolean step(Connection connection) throws SQLException {
    String table = random.nextBoolean() ? "a" : "b";
    int slot = random.nextInt(SLOTS);
    int other = (slot + 1 + random.nextInt(SLOTS - 1)) % SLOTS;
    int sum = 1 + random.nextInt(1000);
    return switch (random.nextInt(8)) {
      case 0, 1 ->
          update(connection, table, slot, "credit = credit - " + sum)
              && update(connection, table, other, "credit = credit + " + sum);
      case 2 ->
          update(connection, "a", slot, "amount = amount - " + sum)
              && update(connection, "b", other, "amount = amount + " + sum);
      case 3 -> update(connection, table, slot, "id = DEFAULT");
      case 4 ->
          change(connection, "UPDATE %s SET amount = amount WHERE %s".formatted(table, row(slot)));
      case 5 ->
          update(
                  connection,
                  table,
                  other,
                  "(amount, credit) = (SELECT %1$s.amount + gone.amount, %1$s.credit + gone.credit FROM %1$s gone WHERE %2$s)"
                      .formatted(table, row(slot)))
              && change(connection, "DELETE FROM %s WHERE %s".formatted(table, row(slot)));
      default ->
          change(
              connection,
              "INSERT INTO %s (owner, slot) SELECT %s, %s WHERE NOT EXISTS (SELECT FROM %s WHERE %s)"
                  .formatted(table, owner, slot, table, row(slot)));
    };
  }

  private boolean update(Connection connection, String table, int slot, String assignment)
      throws SQLException {
    return change(
        connection,
        "UPDATE %s SET %s, changed = %s WHERE %s"
            .formatted(table, assignment, STAMPS.get(random.nextInt(STAMPS.size())), row(slot)));
  }

  private String row(int slot) {
    return "owner = " + owner + " AND slot = " + slot;
  }

  private static boolean change(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return statement.executeUpdate(sql) == 1;
    }
  }

  /** Returns once no transaction of this writer is open. */
  void pause() {
    paused = true;
    synchronized (busy) {
      assertThat((Throwable) mistake).isNull();
    }
  }

  void resume() {
    paused = false;
  }

  void stop() {
    stopped = true;
  }

  long commits() {
    return commits.get();
  }
}
