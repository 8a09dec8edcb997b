package io.tidemark.benchmarks;

import io.tidemark.testkit.Await;
import io.tidemark.testkit.Folders;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * {@code --every}: how soon a row can be read, and whether a process stays level over many rounds.
 */
final class FreshSuite {
  private static final int TABLES = 50;
  private static final int ROWS_EACH = 100_000;
  private static final Duration WRITE_EVERY = Duration.ofMillis(20);
  private static final Duration WARM_UP = Duration.ofSeconds(25);
  private static final Duration MEASURED = Duration.ofSeconds(20);
  private static final int ROUNDS = 5000;
  private static final String ROWS =
      "SELECT n AS id, md5((n + %%s)::text) AS name, 0::int8 AS version FROM generate_series(1, %s)"
          + " n";

  /**
   * A process that repeats a merge of a schema's tables, beside a writer that updates a random row
   * of each in turn.
   */
  private final class Session implements AutoCloseable {
    /** When each version of the first table was committed. */
    final NavigableMap<Long, Long> commits = new ConcurrentSkipListMap<>();

    final Process process;
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    private final Future<?> writer;
    private final Random random = new Random(1);
    private long version;

    Session(String schema, int tables, int rows, String output, String every) throws Exception {
      Folders.delete(programs.output);
      Files.deleteIfExists(report);
      process =
          programs
              .tidemark(
                  "extract",
                  "--jdbcUrl=" + database.url(),
                  "--username=reader",
                  "--tables=" + schema + ".*",
                  "--writeMode=merge",
                  "--output=" + output,
                  "--every=" + every,
                  "--report=" + report)
              .redirectErrorStream(true)
              .redirectOutput(report.resolveSibling("rounds.log").toFile())
              .start();
      Await.until(() -> Files.exists(report));
      version = Long.parseLong(database.ask("max(version) FROM " + schema + ".t0"));
      writer =
          timer.scheduleAtFixedRate(
              () -> write(schema, tables, rows), 0, WRITE_EVERY.toMillis(), TimeUnit.MILLISECONDS);
    }

    private void write(String schema, int tables, int rows) {
      version++;
      try {
        database.execute(
            "UPDATE %s.t%s SET version = %s WHERE id = %s"
                .formatted(schema, version % tables, version, 1 + random.nextInt(rows)));
      } catch (SQLException e) {
        throw new IllegalStateException(e);
      }
      if (version % tables == 0) {
        commits.put(version, System.nanoTime());
      }
    }

    @Override
    public void close() throws InterruptedException {
      boolean wrote = writer.cancel(false);
      timer.shutdown();
      process.destroy();
      if (process.waitFor() != 0 || !wrote) {
        throw new IllegalStateException("The writer or the rounds failed. See rounds.log.");
      }
    }
  }

  private final Lineitem database;
  private final Programs programs;
  private final Path report;

  FreshSuite(Lineitem database, Programs programs) {
    this.database = database;
    this.programs = programs;
    this.report = programs.output.resolveSibling("round.json");
  }

  void measureDelay() throws Exception {
    database.createTables("live", TABLES, ROWS.formatted(ROWS_EACH), "id");
    for (String scheme : List.of("", "iceberg:")) {
      for (int written : List.of(TABLES, TABLES / 10)) {
        measureDelay(scheme, written);
      }
    }
  }

  /** The writer changes some of the tables, and the rounds look at all. */
  private void measureDelay(String scheme, int written) throws Exception {
    List<Double> delays = new ArrayList<>();
    try (Session session =
        new Session("live", written, ROWS_EACH, scheme + programs.output, "1s")) {
      Path table = programs.output.resolve("live_t0");
      String lastRead = "";
      long from = System.nanoTime() + WARM_UP.toNanos();
      while (System.nanoTime() < from + MEASURED.toNanos()) {
        // A query takes time from the process, so it is made only if the files have changed.
        String listing =
            Arrays.toString(table.resolve(scheme.isEmpty() ? "" : "metadata").toFile().list());
        long newest = listing.equals(lastRead) ? 0 : newestVersion(table, !scheme.isEmpty());
        lastRead = newest > 0 && session.commits.floorKey(newest) != null ? listing : lastRead;
        Map<Long, Long> seen = session.commits.headMap(newest, true);
        seen.values().stream()
            .filter(at -> at > from)
            .forEach(at -> delays.add((System.nanoTime() - at) / 1e9));
        seen.clear();
        Thread.sleep(50);
      }
      delays.sort(null);
      System.out.printf(
          Locale.ROOT,
          "%nFrom commit to readable, to %s, with %d tables written: median %.1f s, slowest %.1f s,"
              + " of %d rows; %d MB resident%n",
          scheme.isEmpty() ? "a folder" : "Iceberg",
          written,
          delays.get(delays.size() / 2),
          Collections.max(delays),
          delays.size(),
          Timer.peakResident(session.process) / 1_000_000);
    }
  }

  /**
   * Returns the newest version in the first table's committed files, or 0 if a commit is in the
   * way.
   */
  private static long newestVersion(Path table, boolean iceberg) {
    try {
      // The metadata's version is the number of the commit for as long as no snapshot has expired.
      String files =
          iceberg
              ? "data/"
                  + Files.readString(table.resolve("metadata/version-hint.text"))
                  + "-*/part-*"
              : "*";
      return Long.parseLong(
          Programs.ask("max(version) FROM '%s/%s.parquet'".formatted(table, files)));
    } catch (IOException | SQLException overlapsACommit) {
      return 0;
    }
  }

  /** Samples a process through many short rounds, in each of which every table changes. */
  void measureRounds() throws Exception {
    database.createTables("steady", 2, ROWS.formatted(10_000), "id");
    System.out.printf(
        "%n| Rounds | Median ms | Resident MB | Open files | Stored files"
            + " |%n|--:|--:|--:|--:|--:|%n");
    try (Session session = new Session("steady", 2, 10_000, programs.output.toString(), "100ms")) {
      Set<String> seen = new HashSet<>();
      List<Double> seconds = new ArrayList<>();
      Pattern result = Pattern.compile("(?s)\"runId\" : \"([^\"]+)\".*?\"seconds\" : ([\\d.]+),");
      Path self = Path.of("/proc", Long.toString(session.process.pid()));
      while (seen.size() < ROUNDS && session.process.isAlive()) {
        Matcher round = result.matcher(Files.readString(report));
        if (round.find() && seen.add(round.group(1))) {
          seconds.add(Double.valueOf(round.group(2)));
        }
        if (seconds.size() == ROUNDS / 10) {
          seconds.sort(null);
          System.out.printf(
              Locale.ROOT,
              "| %d | %.0f | %d | %d | %d |%n",
              seen.size(),
              1000 * seconds.get(seconds.size() / 2),
              Timer.peakResident(session.process) / 1_000_000,
              countFiles(self.resolve("fd").toFile(), 1),
              countFiles(programs.output.toFile(), Integer.MAX_VALUE));
          seconds.clear();
        }
        Thread.sleep(20);
      }
    }
  }

  /** A walk by {@link Files} would fail on a file that has just gone. */
  private static int countFiles(File folder, int depth) {
    File[] items = depth == 0 ? null : folder.listFiles();
    return items == null ? 1 : Stream.of(items).mapToInt(item -> countFiles(item, depth - 1)).sum();
  }
}
