package io.tidemark.benchmarks;

import static java.util.stream.Collectors.joining;

import io.tidemark.benchmarks.Timer.Contender;
import io.tidemark.testkit.Folders;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The command lines that are timed. */
final class Programs {
  private static final List<String> OPENED_PACKAGES =
      List.of(
          "java.lang",
          "java.lang.invoke",
          "java.io",
          "java.net",
          "java.nio",
          "java.util",
          "java.util.concurrent",
          "sun.nio.ch",
          "sun.util.calendar",
          "sun.security.action");
  private static final String JAVA =
      Path.of(System.getProperty("java.home"), "bin", "java").toString();
  private static final int CORES = Runtime.getRuntime().availableProcessors();

  /** A way to tune Spark's JDBC source. */
  record SparkSettings(int partitions, int fetchSize, boolean binary) {
    static final SparkSettings USUALLY_BEST = new SparkSettings(CORES, 50_000, true);

    static final List<SparkSettings> CANDIDATES =
        List.of(
            new SparkSettings(CORES, 10_000, false),
            new SparkSettings(CORES, 10_000, true),
            new SparkSettings(CORES, 2000, true),
            new SparkSettings(4 * CORES, 10_000, false),
            new SparkSettings(4 * CORES, 10_000, true),
            USUALLY_BEST);

    @Override
    public String toString() {
      return "%d partitions, fetchsize %d, %s transfer"
          .formatted(partitions, fetchSize, binary ? "binary" : "text");
    }
  }

  private final Lineitem table;
  final Path output;

  private final Shape shape;

  Programs(Lineitem table, Shape shape, Path output) {
    this.table = table;
    this.shape = shape;
    this.output = output;
  }

  Programs on(Shape other) {
    return new Programs(table, other, output);
  }

  SparkSettings bestSparkSettings(Timer timer, List<SparkSettings> candidates) throws Exception {
    List<Contender> all = new ArrayList<>();
    for (SparkSettings settings : candidates) {
      all.add(load(settings.toString(), sparkJdbc(settings, "true"), "true"));
    }
    return candidates.get(all.indexOf(timer.fastest(all)));
  }

  /** Returns a full load by Spark, by Tidemark and, where psql is installed, the floor. */
  List<Contender> besideSpark(SparkSettings settings) throws Exception {
    List<Contender> all =
        new ArrayList<>(
            List.of(
                load("Spark JDBC (" + settings + ")", sparkJdbc(settings, "true"), "true"),
                load("tidemark extract", tidemark(reading("extract")), "true")));
    if (hasPsql()) {
      all.add(
          new Contender("Floor: psql binary COPY to /dev/null", floor(), () -> {}, () -> {}, null));
    }
    return all;
  }

  Contender stockBeam() {
    ProcessBuilder process =
        spark(
            StockBeam.class,
            output.resolve(shape.table()).toString(),
            table.url(),
            shape.table(),
            Integer.toString(4 * CORES));
    addPeerJars(process);
    return load("Beam's readWithPartitions and ParquetIO", process, "true");
  }

  /** Adds the jars that only some peers need, and that would slow the start of the others. */
  static void addPeerJars(ProcessBuilder spark) {
    spark
        .command()
        .set(
            spark.command().indexOf("-cp") + 1,
            System.getProperty("java.class.path") + ":benchmarks/target/peers/*");
  }

  /** Returns a process that runs a class of the benchmark on Tidemark's class path. */
  ProcessBuilder besideTidemark(Class<?> main, List<String> arguments) {
    return new ProcessBuilder(
        Stream.concat(
                Stream.of(
                    JAVA,
                    "-cp",
                    "benchmarks/target/classes:pipelines/target/tidemark/lib/tidemark.jar",
                    main.getName()),
                arguments.stream())
            .toList());
  }

  ProcessBuilder tidemark(String... words) {
    return new ProcessBuilder(
        Stream.concat(Stream.of("pipelines/target/tidemark/bin/tidemark"), Stream.of(words))
            .toList());
  }

  /** Returns the words of a command that reads the table into the output. */
  String[] reading(String command, String... more) {
    return readingTo(output.toString(), command, more);
  }

  String[] readingTo(String location, String command, String... more) {
    return Stream.concat(
            Stream.of(
                command,
                "--jdbcUrl=" + table.url(),
                "--username=reader",
                "--tables=" + shape.table(),
                "--output=" + location),
            Stream.of(more))
        .toArray(String[]::new);
  }

  ProcessBuilder maven(String... words) {
    return new ProcessBuilder(
        "mvn", "-q", "-o", "compile", "exec:java", "-Dexec.args=" + String.join(" ", words));
  }

  ProcessBuilder sparkJdbc(SparkSettings settings, String condition) throws SQLException {
    return spark(
        SparkJob.class,
        sparkArguments(settings, output.resolve(shape.table()).toString(), condition)
            .toArray(String[]::new));
  }

  List<String> sparkArguments(SparkSettings settings, String folder, String condition)
      throws SQLException {
    List<String> cut =
        shape.key() == null
            ? List.of("predicates=" + String.join(";", pageRanges(settings.partitions())))
            : List.of(
                "partitionColumn=" + shape.key(),
                "lowerBound=1",
                "upperBound=" + table.ask("max(" + shape.key() + ") FROM " + shape.table()),
                "numPartitions=" + settings.partitions());
    return Stream.concat(
            Stream.of(
                folder,
                condition,
                "url=" + table.url() + (settings.binary() ? "?prepareThreshold=-1" : ""),
                "user=reader",
                "dbtable=" + shape.table(),
                "fetchsize=" + settings.fetchSize()),
            cut.stream())
        .toList();
  }

  private List<String> pageRanges(int count) throws SQLException {
    long pages = Long.parseLong(table.ask("pg_relation_size('" + shape.table() + "') / 8192 + 1"));
    return IntStream.range(0, count)
        .mapToObj(
            i ->
                "ctid >= '(%d,0)' AND ctid < '(%d,0)'"
                    .formatted(pages * i / count, pages * (i + 1) / count))
        .toList();
  }

  ProcessBuilder spark(Class<?> main, String... arguments) {
    List<String> command =
        new ArrayList<>(
            List.of(
                JAVA,
                "-Xmx4g",
                "-XX:+UseParallelGC",
                "-cp",
                System.getProperty("java.class.path")));
    OPENED_PACKAGES.forEach(name -> command.add("--add-opens=java.base/" + name + "=ALL-UNNAMED"));
    command.add(main.getName());
    command.addAll(List.of(arguments));
    ProcessBuilder process = new ProcessBuilder(command);
    process.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    return process;
  }

  /** The least that any extractor must do: one binary COPY per core, of a share of the pages. */
  private ProcessBuilder floor() throws SQLException {
    List<String> ranges = pageRanges(CORES);
    String copies =
        IntStream.range(0, CORES)
            .mapToObj(
                i ->
                    "psql -X -h localhost -p %d -U reader -c 'SET enable_seqscan = off' -c \"COPY (SELECT * FROM %s WHERE %s) TO STDOUT (FORMAT binary)\" postgres >/dev/null & p%d=$!; "
                        .formatted(table.port(), shape.table(), ranges.get(i), i))
            .collect(joining());
    return new ProcessBuilder(
        "sh",
        "-c",
        copies + IntStream.range(0, CORES).mapToObj(i -> "wait $p" + i).collect(joining(" && ")));
  }

  /** Returns a process that fills the empty output with the rows that meet a condition. */
  Contender load(String name, ProcessBuilder process, String expectedRows) {
    Path folder = output.resolve(shape.table());
    return new Contender(
        name,
        process,
        () -> Folders.delete(output),
        () -> requireRows(folder, "true", expectedRows),
        folder);
  }

  private static boolean hasPsql() throws IOException, InterruptedException {
    return new ProcessBuilder("sh", "-c", "command -v psql >/dev/null").start().waitFor() == 0;
  }

  /**
   * Fails unless the Parquet files in a folder hold the rows of the table that meet a condition.
   */
  void requireRows(Path folder, String filesCondition, String tableCondition) throws SQLException {
    String expected =
        table.ask(
            "coalesce(("
                + shape.checksum()
                + ")::text, 'none') FROM "
                + shape.table()
                + " WHERE "
                + tableCondition);
    String actual =
        askFiles(folder, "coalesce((" + shape.checksum() + ")::text, 'none')", filesCondition);
    if (!expected.equals(actual)) {
      throw new IllegalStateException(
          "Wrong rows in " + folder + ": " + actual + " instead of " + expected);
    }
  }

  static String askFiles(Path folder, String expression, String condition) throws SQLException {
    return ask(
        "%s FROM read_parquet('%s/**/*.parquet') WHERE %s"
            .formatted(expression, folder.toString().replace("'", "''"), condition));
  }

  /** Returns the one value that DuckDB selects. */
  static String ask(String selected) throws SQLException {
    try (Connection duck = DriverManager.getConnection("jdbc:duckdb:");
        Statement statement = duck.createStatement();
        ResultSet result = statement.executeQuery("SELECT " + selected)) {
      result.next();
      return result.getString(1);
    }
  }
}
