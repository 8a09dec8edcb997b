package io.tidemark.benchmarks;

import static java.util.stream.Collectors.joining;

import io.tidemark.benchmarks.Timer.Contender;
import io.tidemark.testkit.Folders;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Merges of many small tables, beside their load. */
final class SmallTablesSuite {
  private static final int TABLES = 300;

  private SmallTablesSuite() {}

  static void run(Lineitem database, Programs programs, Timer timer) throws Exception {
    database.createTables(
        "small",
        TABLES,
        "SELECT * FROM lineitem WHERE l_orderkey >= %s * 1000 ORDER BY 1, 4 LIMIT 1000",
        "l_orderkey, l_linenumber");
    String sum = "count(*) || ' ' || sum(l_tax)";
    List<String> tables = IntStream.range(0, TABLES).mapToObj(i -> "small.t" + i).toList();
    Timer.Step check =
        () -> {
          String expected =
              database.ask(
                  tables.stream()
                      .map(table -> "TABLE " + table)
                      .collect(joining(" UNION ALL ", sum + " FROM (", ") every")));
          String actual =
              Programs.ask("%s FROM '%s/small_*/*.parquet'".formatted(sum, programs.output));
          if (!expected.equals(actual)) {
            throw new IllegalStateException("Wrong rows: " + actual + " instead of " + expected);
          }
        };
    String change =
        tables.stream()
            .map(
                "UPDATE %s SET l_tax = l_tax + 1, updated_at = now() WHERE l_linenumber = 7"
                    ::formatted)
            .collect(joining("; "));
    Function<String, ProcessBuilder> command =
        name ->
            programs.tidemark(
                name,
                "--jdbcUrl=" + database.url(),
                "--username=reader",
                "--tables=small.*",
                "--writeMode=merge",
                "--lastUpdatedColumn=updated_at",
                "--output=" + programs.output);
    timer.compare(
        TABLES + " merged tables of 1,000 rows",
        List.of(
            new Contender(
                "Load",
                command.apply("extract"),
                () -> Folders.delete(programs.output),
                check,
                null),
            new Contender("None changed", command.apply("extract"), () -> {}, check, null),
            new Contender(
                "All changed",
                command.apply("extract"),
                () -> database.execute(change),
                check,
                null),
            new Contender("verify", command.apply("verify"), () -> {}, () -> {}, null)));
  }
}
