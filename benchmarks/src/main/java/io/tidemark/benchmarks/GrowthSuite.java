package io.tidemark.benchmarks;

import io.tidemark.benchmarks.Timer.Contender;
import io.tidemark.testkit.Folders;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Many tables, many ranges and many runs. */
final class GrowthSuite {
  private static final int TABLES = 500;
  private static final int ROWS_EACH = 1000;

  private final Lineitem database;
  private final Programs programs;
  private final Timer timer;

  GrowthSuite(Lineitem database, Programs programs, Timer timer) {
    this.database = database;
    this.programs = programs;
    this.timer = timer;
  }

  void run() throws Exception {
    manyTables();
    List<Contender> ranges = new ArrayList<>();
    for (int count : List.of(1000, 10_000)) {
      long rowsEach = database.rows() / 10_000 + 1;
      String condition = "l_orderkey <= " + database.lastKey() * count / 10_000;
      ranges.add(
          programs.load(
              count + " ranges",
              programs.tidemark(
                  programs.reading(
                      "extract", "--maxRowsPerPartition=" + rowsEach, "--where=" + condition)),
              condition));
    }
    timer.compare("Ranges of one size", ranges);
    manyRuns();
  }

  private void manyTables() throws Exception {
    database.createTables(
        "small",
        TABLES,
        "SELECT * FROM lineitem WHERE l_orderkey >= %%s * %1$s ORDER BY 1, 4 LIMIT %1$s"
            .formatted(ROWS_EACH),
        "l_orderkey, l_linenumber");
    Timer.Step check =
        () -> {
          String found =
              Programs.askFiles(
                  programs.output,
                  "count(*) || ' ' || count(DISTINCT parse_dirpath(filename))",
                  "true");
          if (!found.equals(TABLES * ROWS_EACH + " " + TABLES)) {
            throw new IllegalStateException("Wrong rows and tables: " + found);
          }
        };
    timer.compare(
        "%s tables of %s rows".formatted(TABLES, ROWS_EACH),
        List.of(
            new Contender(
                "A loop in one Spark application",
                programs.spark(
                    SparkLoop.class,
                    programs.output.toString(),
                    database.url(),
                    Integer.toString(TABLES)),
                () -> Folders.delete(programs.output),
                check,
                programs.output),
            new Contender(
                "tidemark extract",
                programs.tidemark(
                    "extract",
                    "--jdbcUrl=" + database.url(),
                    "--username=reader",
                    "--tables=small.*",
                    "--output=" + programs.output),
                () -> Folders.delete(programs.output),
                check,
                programs.output)));
  }

  private void manyRuns() throws Exception {
    database.execute(
        "CREATE TABLE events (id serial PRIMARY KEY, updated_at timestamptz DEFAULT now()); GRANT"
            + " SELECT ON events TO reader");
    String[] words = {
      "extract",
      "--jdbcUrl=" + database.url(),
      "--username=reader",
      "--tables=events",
      "--lastUpdatedColumn=updated_at",
      "--output=" + programs.output
    };
    String change = "INSERT INTO events SELECT FROM generate_series(1, 100)";
    Folders.delete(programs.output);
    int done = 0;
    for (int nth : List.of(10, 100, 1000)) {
      timer.run(
          programs.besideTidemark(
              RepeatedRuns.class,
              Stream.concat(
                      Stream.of(Integer.toString(nth - 1 - done), database.url(), change),
                      Stream.of(words))
                  .toList()));
      timer.compare(
          "A table's %sth run and the next ones".formatted(nth),
          List.of(
              new Contender(
                  "tidemark extract",
                  programs.tidemark(words),
                  () -> database.execute(change),
                  () -> {
                    if (!Programs.askFiles(programs.output.resolve("events"), "count(*)", "true")
                        .equals(database.ask("count(*) FROM events"))) {
                      throw new IllegalStateException("Wrong rows in events");
                    }
                  },
                  null)));
      done = Integer.parseInt(database.ask("count(*) / 100 FROM events"));
      long logBytes =
          Folders.tree(programs.output.resolve("_tidemark")).stream()
              .filter(Files::isRegularFile)
              .mapToLong(file -> file.toFile().length())
              .sum();
      System.out.printf(Locale.ROOT, "%nIts log is %.1f MB%n", logBytes / 1e6);
    }
  }
}
