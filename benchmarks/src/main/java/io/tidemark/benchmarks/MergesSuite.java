package io.tidemark.benchmarks;

import static java.util.Objects.requireNonNull;

import io.tidemark.benchmarks.Programs.SparkSettings;
import io.tidemark.benchmarks.Timer.Contender;
import io.tidemark.testkit.Folders;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Merges of scattered changes for each kind of key, beside Spark with Iceberg and beside a full
 * load.
 */
final class MergesSuite {
  private static final String[] MERGE = {"--writeMode=merge", "--lastUpdatedColumn=updated_at"};
  private static final String CHECKSUM =
      "count(*) || ' ' || sum(length(body)) || ' ' || sum(ascii(body))";
  private static final String FROM_LINEITEM =
      "CREATE TABLE %1$s AS SELECT %2$s AS id, l_shipmode AS kind, l_extendedprice AS price,"
          + " l_shipdate AS day, %3$s AS body, updated_at FROM lineitem LIMIT %%s / %4$s; ALTER"
          + " TABLE %1$s ADD PRIMARY KEY (id)";
  private static final String HASH = "md5(l_orderkey || ' ' || l_linenumber)";
  private static final String TEXT = "l_comment || ' ' || reverse(l_comment)";

  private static final List<Shape> SHAPES =
      List.of(
          new Shape(
              "numbered",
              "Integer key",
              FROM_LINEITEM.formatted("numbered", "row_number() OVER ()", TEXT, 1),
              "id",
              CHECKSUM),
          new Shape(
              "uuids",
              "Random uuid key",
              FROM_LINEITEM.formatted("uuids", HASH + "::uuid", TEXT, 2),
              null,
              CHECKSUM),
          new Shape(
              "named",
              "Collated text key",
              FROM_LINEITEM.formatted(
                  "named",
                  "(left(l_comment, 6) || left(" + HASH + ", 14)) COLLATE \"en-x-icu\"",
                  TEXT,
                  2),
              null,
              CHECKSUM),
          new Shape(
              "large",
              "Values of 4 kB",
              FROM_LINEITEM.formatted(
                  "large",
                  "row_number() OVER ()",
                  "(SELECT string_agg(md5(l_comment || n), '') FROM generate_series(1, 125) n)",
                  60),
              "id",
              CHECKSUM));

  private final Lineitem database;
  private final Programs programs;
  private final Timer timer;
  private final Shape shape;
  private final String key;
  private final String changing;
  private final Map<String, Double> serverSeconds = new LinkedHashMap<>();
  private String expected = "";

  private MergesSuite(Lineitem database, Programs programs, Timer timer, Shape shape) {
    this.database = database;
    this.programs = programs.on(shape);
    this.timer = timer;
    this.shape = shape;
    this.key = shape.equals(Shape.LINEITEM) ? "l_orderkey,l_linenumber" : "id";
    this.changing = shape.equals(Shape.LINEITEM) ? "l_comment" : "body";
  }

  static void run(Lineitem database, Programs programs, Timer timer) throws Exception {
    for (Shape shape : SHAPES) {
      shape.createIn(database);
      new MergesSuite(database, programs, timer, shape).compare(/* besideSpark= */ true);
      database.execute("DROP TABLE " + shape.table());
    }
    new MergesSuite(database, programs, timer, Shape.LINEITEM).compare(/* besideSpark= */ true);
  }

  /** Times merges into a large lineitem, and the commands that compare all of it. */
  static void runOnLarge(Lineitem database, Programs programs, Timer timer) throws Exception {
    MergesSuite suite = new MergesSuite(database, programs, timer, Shape.LINEITEM);
    suite.compare(/* besideSpark= */ false);
    Timer.restore(programs.output, suite.saved("folder"));
    suite.change(
        "UPDATE lineitem SET l_comment = reverse(l_comment), updated_at = now() WHERE l_linenumber = 1 AND l_orderkey IN (SELECT %s / 320 * 32 * n + 1 FROM generate_series(0, 9) n)"
            .formatted(database.lastKey()));
    timer.compare(
        "Ten rows changed",
        List.of(suite.merge("Merge to a folder", "folder", suite.tidemark("", "extract"))));
    timer.compare(
        "Maintenance",
        List.of(
            new Contender(
                "compact",
                programs.tidemark("compact", "--output=" + programs.output),
                () -> {},
                suite::check,
                null)));
  }

  private void compare(boolean besideSpark) throws Exception {
    load("folder", tidemark("", "extract"));
    load("iceberg", tidemark("iceberg:", "extract"));
    if (besideSpark) {
      load("spark", spark("true"));
    }
    String changed = "updated_at > '" + database.ask("max(updated_at) FROM " + shape.table()) + "'";
    change(
        "SELECT setseed(0.5); UPDATE %1$s SET %2$s = reverse(%2$s), updated_at = now() WHERE random() < 0.001; DELETE FROM %1$s WHERE random() < 0.0001"
            .formatted(shape.table(), changing));

    List<Contender> all = new ArrayList<>();
    if (besideSpark) {
      all.add(merge("Spark with Iceberg", "spark", spark(changed)));
    }
    all.add(measured("Full load", tidemark("", "extract"), () -> Folders.delete(programs.output)));
    all.add(merge("Merge to Iceberg", "iceberg", tidemark("iceberg:", "extract")));
    all.add(merge("Merge to a folder", "folder", tidemark("", "extract")));
    all.add(measured("verify", tidemark("", "verify"), () -> {}));
    all.add(
        measured(
            "A read that compares every row",
            tidemark("", "extract", "--forceFullLoad"),
            () -> {}));
    timer.compare(
        "%s, %s rows: 0.1%% updated and 0.01%% deleted"
            .formatted(shape.title(), expected.substring(0, expected.indexOf(' '))),
        all);
    serverSeconds.forEach(
        (name, seconds) ->
            System.out.printf(
                Locale.ROOT, "%nServer CPU in the last run of %s: %.2f s", name, seconds));
    System.out.println();
  }

  private void change(String statements) throws SQLException {
    database.execute(statements);
    expected = database.ask(shape.checksum() + " FROM " + shape.table());
    database.execute("CHECKPOINT");
  }

  private ProcessBuilder tidemark(String scheme, String command, String... more) {
    return programs.tidemark(
        programs.readingTo(
            scheme + programs.output,
            command,
            Stream.concat(Stream.of(MERGE), Stream.of(more)).toArray(String[]::new)));
  }

  private ProcessBuilder spark(String condition) throws SQLException {
    List<String> arguments = new ArrayList<>(List.of(shape.table(), key));
    arguments.addAll(
        programs.sparkArguments(SparkSettings.USUALLY_BEST, programs.output.toString(), condition));
    ProcessBuilder process = programs.spark(SparkMerge.class, arguments.toArray(String[]::new));
    Programs.addPeerJars(process);
    return process;
  }

  private Path saved(String name) {
    return programs.output.resolveSibling("loaded-" + name);
  }

  private void load(String name, ProcessBuilder process) throws Exception {
    Folders.delete(programs.output);
    timer.run(process);
    Timer.restore(programs.output, saved(name));
  }

  private Contender merge(String name, String loaded, ProcessBuilder process) {
    return measured(name, process, () -> Timer.restore(saved(loaded), programs.output));
  }

  private Contender measured(String name, ProcessBuilder process, Timer.Step before) {
    return new Contender(
        name,
        process,
        () -> {
          before.run();
          serverSeconds.put(name, database.serverCpuSeconds());
        },
        () -> {
          serverSeconds.put(
              name, database.serverCpuSeconds() - requireNonNull(serverSeconds.get(name)));
          check();
        },
        programs.output.resolve(shape.table()));
  }

  /**
   * One merge after a load replaces no Iceberg file, so the table is all its data files less all
   * its position deletes.
   */
  private void check() throws Exception {
    Map<Boolean, List<String>> byIsDeletes =
        Folders.parquetFiles(programs.output.resolve(shape.table())).stream()
            .map(file -> "'" + file + "'")
            .collect(Collectors.partitioningBy(file -> file.contains("deletes")));
    String rows =
        "read_parquet(%s, filename = true, file_row_number = true) stored"
            .formatted(byIsDeletes.get(false));
    if (!requireNonNull(byIsDeletes.get(true)).isEmpty()) {
      rows +=
          " ANTI JOIN read_parquet(%s) ON stored.file_row_number = pos AND parse_filename(stored.filename) = parse_filename(file_path)"
              .formatted(byIsDeletes.get(true));
    }
    String actual = Programs.ask(shape.checksum() + " FROM " + rows);
    if (!expected.equals(actual)) {
      throw new IllegalStateException("Wrong rows: " + actual + " instead of " + expected);
    }
  }
}
