package io.tidemark.pipelines;

import static java.util.stream.Collectors.joining;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.stream.IntStream;

/**
 * The source of the torture test: a server of its own with two tables, their writers, and the
 * faults that happen there.
 *
 * <p>Maintenance, such as DDL, starts only when no writer's transaction is open, and keeps the
 * writers out until it ends. So the test's sessions never block each other, and every wait or
 * deadlock is a run's doing.
 */
abstract class TortureSource implements HarmMonitor.Sessions, AutoCloseable {
  static final List<String> TABLES = List.of("a", "b");
  static final String DATABASE = "torture";
  static final String COLUMNS =
      "owner int NOT NULL, slot int NOT NULL, amount bigint DEFAULT 0, credit bigint DEFAULT 0";

  private static final int WRITERS = 3;

  final HarmMonitor harm = new HarmMonitor(this);
  final Random random;

  private final ReentrantReadWriteLock gate = new ReentrantReadWriteLock(true);
  private final List<TortureWriter> writers = new ArrayList<>();
  private final List<Thread> threads = new ArrayList<>();
  private int extraColumns;

  TortureSource(long seed) {
    this.random = new Random(seed);
  }

  static String otherThan(String table) {
    return table.equals("a") ? "b" : "a";
  }

  /** Whether runs have a shared snapshot and the guard here, with the promises that need them. */
  abstract boolean hasSnapshots();

  abstract int port();

  /** Returns the URL of the database, if it is reached through this port. */
  abstract String url(int port);

  /** Returns the SQL for {@code changed} in microseconds since 1970. */
  abstract String cursorInMicroseconds();

  /** Returns the ids of the sessions that runs have open. */
  abstract List<String> sessionsOfRuns() throws SQLException;

  abstract boolean isLockedByARun(Connection connection, String table) throws SQLException;

  /** Kills the server, keeps a copy of its files for {@link #restore}, and starts it again. */
  abstract void crash() throws Exception;

  /** Starts the last copy in the server's place, which undoes all that was committed since. */
  abstract void restore() throws Exception;

  abstract String retype(String table, String column);

  abstract String reindex(String table);

  abstract void rewrite(String table) throws Exception;

  /** Empties a table and fills it with changed rows that keep the sums. */
  abstract void truncate(String table) throws Exception;

  /** Fills the tables so that nearly any lost row breaks a sum, and starts the writers. */
  final void start() throws SQLException {
    int rows = WRITERS * TortureWriter.SLOTS;
    for (String table : TABLES) {
      int sign = table.equals("a") ? 1 : -1;
      execute(
          "INSERT INTO %s (owner, slot, amount, credit) VALUES ".formatted(table)
              + IntStream.range(0, rows)
                  .mapToObj(
                      i ->
                          "(%s, %s, %s, %s)"
                              .formatted(i % WRITERS, i / WRITERS, sign * i, 2 * i + 1 - rows))
                  .collect(joining(", ")));
    }
    threads.add(new Thread(harm));
    for (int owner = 0; owner < WRITERS; owner++) {
      TortureWriter writer =
          new TortureWriter(gate, owner, hasSnapshots() || owner == 0, random.nextLong());
      writers.add(writer);
      threads.add(new Thread(() -> harm.keepConnected("A writer", writer)));
    }
    threads.forEach(Thread::start);
  }

  /** Returns the condition for the rows whose every change an {@code append} must find. */
  final String trackedRows() {
    return hasSnapshots() ? "true" : "owner <> 0";
  }

  final List<String> columns(String table) throws SQLException {
    return query(
        "SELECT column_name FROM information_schema.columns WHERE table_name = '%s' ORDER BY ordinal_position"
            .formatted(table));
  }

  /** Ends up to three sessions of runs. Returns false if there was none. */
  final boolean terminateSomeSessions() throws SQLException {
    List<String> sessions = new ArrayList<>(sessionsOfRuns());
    Collections.shuffle(sessions, random);
    for (String session : sessions.subList(0, Math.min(sessions.size(), 1 + random.nextInt(3)))) {
      terminate(session);
    }
    return !sessions.isEmpty();
  }

  /** Adds, drops, renames or retypes a column, or rebuilds the indexes. */
  final void alter(String table) throws Exception {
    String extra =
        columns(table).stream().filter(name -> name.startsWith("extra")).findFirst().orElse(null);
    int next = ++extraColumns;
    maintain(
        extra == null
            ? "ALTER TABLE %s ADD extra%s int DEFAULT %s".formatted(table, next, next)
            : switch (random.nextInt(4)) {
              case 0 -> "ALTER TABLE %s DROP %s".formatted(table, extra);
              case 1 -> "ALTER TABLE %s RENAME COLUMN %s TO extra%s".formatted(table, extra, next);
              case 2 -> retype(table, extra);
              default -> reindex(table);
            });
  }

  /** Runs statements on one connection while the writers rest. A failure counts as harm. */
  final void maintain(String... statements) throws Exception {
    atRest(
        () -> {
          try (Connection connection = connect()) {
            for (String statement : statements) {
              Sql.execute(connection, statement);
            }
          } catch (SQLException e) {
            harm.failed(String.join("; ", statements), e);
          }
        });
    harm.check();
  }

  /** Does something while no writer's transaction is open. */
  final void atRest(DatabaseTest.Action action) throws Exception {
    gate.writeLock().lock();
    try {
      action.run();
    } finally {
      gate.writeLock().unlock();
    }
  }

  final long transactions() {
    return writers.stream().mapToLong(TortureWriter::commits).sum();
  }

  final void execute(String sql) throws SQLException {
    try (Connection connection = connect()) {
      Sql.execute(connection, sql);
    }
  }

  final List<String> query(String sql) throws SQLException {
    try (Connection connection = connect()) {
      return Sql.query(connection, sql);
    }
  }

  /** Reads the rows of a query for the fields of a wait. */
  static List<HarmMonitor.Wait> waits(Connection connection, String sql) throws SQLException {
    return Sql.query(connection, sql).stream()
        .map(row -> row.split("\\|", 4))
        .map(values -> new HarmMonitor.Wait(values[0], values[1], values[2], values[3]))
        .toList();
  }

  abstract void closeServer();

  @Override
  public final void close() throws InterruptedException {
    harm.stop();
    closeServer();
    for (Thread thread : threads) {
      thread.join();
    }
  }
}
