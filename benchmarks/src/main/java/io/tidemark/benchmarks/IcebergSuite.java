package io.tidemark.benchmarks;

import io.tidemark.benchmarks.Timer.Contender;
import io.tidemark.testkit.Folders;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * A first load to Iceberg beside one to a folder, and a table after many merges beside a fresh one.
 */
final class IcebergSuite {
  private static final int MERGES = 1000;

  private static final Shape ACCOUNTS =
      new Shape(
          "accounts",
          "Accounts",
          """
          CREATE TABLE accounts AS SELECT n AS id, md5(n::text) AS name, n::int8 AS balance FROM generate_series(1, %s / 12) n;
          ALTER TABLE accounts ADD PRIMARY KEY (id)\
          """,
          "id",
          "count(*) || ' ' || sum(balance) || ' ' || max(name)");

  private static final String CHANGE =
      "UPDATE accounts SET balance = balance + 1 WHERE id = ANY (ARRAY(SELECT 1 + (random() *"
          + " (SELECT max(id) FROM accounts))::int FROM generate_series(1, 50)))";

  private IcebergSuite() {}

  static void run(Lineitem database, Programs programs, Timer timer) throws Exception {
    String[] iceberg = programs.readingTo("iceberg:" + programs.output, "extract");
    // A first load has no deletes, so its data files are checked as a folder's are.
    timer.compare(
        "Full load",
        List.of(
            programs.load("To a folder", programs.tidemark(programs.reading("extract")), "true"),
            programs.load("To Iceberg", programs.tidemark(iceberg), "true"),
            partitioned(programs, "l_shipdate:month"),
            partitioned(programs, "l_shipdate:day"),
            partitioned(programs, "l_orderkey:bucket(16)")));
    compareAges(database, programs.on(ACCOUNTS), timer);
  }

  /** Every range of keys meets every one of these partitions. */
  private static Contender partitioned(Programs programs, String by) {
    return programs.load(
        "To Iceberg, by " + by,
        programs.tidemark(
            programs.readingTo("iceberg:" + programs.output, "extract", "--partitionBy=" + by)),
        "true");
  }

  private static void compareAges(Lineitem database, Programs programs, Timer timer)
      throws Exception {
    ACCOUNTS.createIn(database);
    Folders.delete(programs.output);
    timer.run(
        programs.besideTidemark(
            RepeatedRuns.class,
            Stream.concat(
                    Stream.of(Integer.toString(1 + MERGES), database.url(), CHANGE),
                    Stream.of(merge(programs, "aged")))
                .toList()));
    timer.run(programs.tidemark(merge(programs, "fresh")));

    System.out.printf("%n%s", queryBoth(database, programs, timer));

    timer.compare(
        "A merge of 50 scattered rows",
        List.of(
            new Contender(
                "Into a fresh table",
                programs.tidemark(merge(programs, "fresh")),
                () -> database.execute(CHANGE),
                () -> {},
                programs.output.resolve("fresh")),
            new Contender(
                "After " + MERGES + " merges",
                programs.tidemark(merge(programs, "aged")),
                () -> {},
                () -> {},
                programs.output.resolve("aged"))));
    // Spark checks the rows that those merges left.
    queryBoth(database, programs, timer);
  }

  /** Returns Spark's times, and fails unless both tables hold the source's rows. */
  private static String queryBoth(Lineitem database, Programs programs, Timer timer)
      throws Exception {
    Path report = programs.output.resolveSibling("queries.txt");
    ProcessBuilder queries =
        programs.spark(
            SparkQueries.class,
            report.toString(),
            programs.output.toString(),
            ACCOUNTS.checksum(),
            database.ask(ACCOUNTS.checksum() + " FROM accounts"),
            "fresh",
            "aged");
    Programs.addPeerJars(queries);
    timer.run(queries);
    return Files.readString(report);
  }

  private static String[] merge(Programs programs, String target) {
    return programs.readingTo(
        "iceberg:" + programs.output,
        "extract",
        "--writeMode=merge",
        "--targetNames=accounts:" + target);
  }
}
