package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.options.ModelOptions;
import io.tidemark.testkit.Await;
import io.tidemark.testkit.Lake;
import io.tidemark.testkit.google.GoogleStandIn;
import io.tidemark.transforms.factory.RunFactory;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.StreamSupport;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs of import models. */
class ModelTest extends DatabaseTest {
  static final String SELF_JOIN =
      """
      steps:
        - tables: t
        - join: {inputs: [{table: t, key: id}, {table: t, as: u, key: id}], select: [t.id, u.v]}
          engine: beam
          memoryTable: pairs
        - sql: SELECT count(*) AS pairs FROM pairs
          targetName: counted
          writeMode: append
      """;

  private static final String ROWS = "SELECT id, v FROM %s ORDER BY id, v";

  @BeforeEach
  void createTables() throws SQLException {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v int, changed timestamptz DEFAULT now())",
        "INSERT INTO t SELECT g, g % 3 FROM generate_series(1, 30) g",
        "CREATE TABLE u AS SELECT g AS v, 'v' || g AS label, now() AS changed FROM"
            + " generate_series(1, 3) g");
  }

  static List<String> outcomes(Result result) {
    return StreamSupport.stream(result.report().get("steps").spliterator(), false)
        .map(step -> step.get("step").asText() + " " + step.get("status").asText())
        .toList();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "lastUpdatedColumn: changed",
        "lastUpdatedColumn: changed, writeMode: merge",
        "writeMode: append",
        "store: false, loadInMemory: true",
        "lastUpdatedColumn: changed, lastUpdated: 2999-01-01",
        "writeMode: merge, detectDeletes: false"
      })
  void aMemoryTableIsTheWholeCurrentTable(String how) throws Exception {
    sql("CREATE TABLE keyless AS SELECT * FROM t UNION ALL SELECT * FROM t");
    String[] options =
        model(
            """
            steps:
              - {tables: [t, keyless], %s}
              - {sql: SELECT * FROM t UNION ALL SELECT * FROM keyless, targetName: seen}
            """
                .formatted(how));
    String both = "(SELECT * FROM t UNION ALL SELECT * FROM keyless) b";
    for (String table : List.of("t", "keyless")) {
      run("run", options).succeeded();
      assertThat(files(ROWS.formatted("{seen}"))).isEqualTo(source(ROWS.formatted(both)));
      sql(
          "UPDATE t SET v = v + 1 WHERE id < 5",
          "DELETE FROM t WHERE id = (SELECT max(id) FROM t)",
          "DELETE FROM keyless WHERE id = 9",
          "INSERT INTO " + table + " VALUES (0, 0, now())");
    }
    assertThat(columns("seen"))
        .containsExactly("id INTEGER", "v INTEGER", "changed TIMESTAMP WITH TIME ZONE");
  }

  @Test
  void aStepInBothModesKeepsOneWatermarkAndOverridesApplyToTheirTable() throws Exception {
    String text =
        """
        steps:
          - tables: public.*
            overrides:
              t: {lastUpdatedColumn: changed, targetName: history, excludeColumns: v}
          - {query: SELECT 1 AS one, targetName: nightly, mode: ENDOFDAY}
        """;
    run("run", model(text)).failed(2, "--mode=ENDOFDAY");
    assertThat(outcomes(run("run", model(text, "--mode=intraday")).succeeded())).hasSize(2);
    assertThat(output.resolve("nightly")).doesNotExist();
    sql("INSERT INTO t VALUES (31, 1)");
    run("run", model(text, "--mode=ENDOFDAY")).succeeded();
    assertThat(
            files(
                "SELECT (SELECT count(*) FROM {history}), (SELECT count(*) FROM {u}), one FROM"
                    + " {nightly}"))
        .containsExactly("31|3|1");
    assertThat(columns("history")).hasSize(2);
    assertThat(output.resolve("t")).doesNotExist();
  }

  @ParameterizedTest
  @CsvSource({"CONTINUE, done", "STOP, skipped"})
  void aFailureSkipsItsDependantsOrAllThatFollowsAndNamesWhomToTell(String onFailure, String others)
      throws Exception {
    Result result =
        run(
                "run",
                model(
                    """
                    module: Sales
                    entities:
                      things: {description: All things, dataOwner: Data team <data@example.com>}
                    steps:
                      - {step: 1, tables: t, entity: things}
                      - {step: 1, query: SELECT 1 / (v - v) AS broken FROM t, targetName: bad, entity: things, onFailure: %s}
                      - {sql: FROM bad, memoryTable: first}
                      - {sql: FROM first, targetName: second}
                      - {sql: FROM t, targetName: other}
                    """
                        .formatted(onFailure),
                    "--tempLocation=" + temp.resolve("scratch")))
            .failed(
                1,
                "bad (line 6)",
                "division by zero",
                "Tell Data team <data@example.com> (data owner).");
    assertThat(outcomes(result))
        .containsExactly(
            "t done", "bad failed", "first skipped", "second skipped", "other " + others);
    assertThat(output.resolve("_tidemark/tables/t/log/000000000001.json"))
        .content()
        .contains("Sales", "All things", "data@example.com");
    assertThat(temp.resolve("scratch/tidemark-models")).isEmptyDirectory();
    assertThat(output.resolve("_tidemark/runs")).isEmptyDirectory();
  }

  @Test
  void anImportThatCannotStartFailsAlone() throws Exception {
    Result result =
        run(
                "run",
                model(
                    """
                    steps:
                      - {step: 1, tables: gone}
                      - {step: 1, tables: t, output: %s}
                      - {step: 1, tables: u, username: guarded, password: "%s"}
                      - {sql: SELECT lable FROM u, targetName: typo}
                    """
                        .formatted(Files.createFile(temp.resolve("file")), TestServer.PASSWORD)))
            .failed(1, "no table or view gone", "not a directory", "lable", "\"label\"");
    assertThat(outcomes(result))
        .containsExactly("gone failed", "t failed", "u done", "typo failed");
  }

  @Test
  void overridesKeepTheSchemaTheExclusionsAndTheDefaultsOfTheirStep() throws Exception {
    sql(
        "CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 7 AS id, 8 AS v; CREATE TABLE s.secret AS"
            + " SELECT 1; CREATE TABLE s.people AS SELECT 1 AS id, 2 AS ssn");
    run(
            "run",
            model(
                """
                excludeTables: secret
                steps:
                  - {tables: s.*, excludeColumns: [ssn, t.v], overrides: {t: {writeMode: append}}}
                """))
        .succeeded();
    assertThat(output.toFile().list()).containsExactlyInAnyOrder("_tidemark", "s_t", "s_people");
    assertThat(List.of(columns("s_t"), columns("s_people"))).containsOnly(List.of("id INTEGER"));

    sql(
        "CREATE TABLE parts (id int, v int) PARTITION BY LIST (id); CREATE TABLE kept PARTITION OF"
            + " parts FOR VALUES IN (1); CREATE TABLE old PARTITION OF parts DEFAULT; INSERT INTO"
            + " parts VALUES (1), (2)");
    String text =
        "steps: [{tables: [t, s.t, parts], excludeTables: old, excludeColumns: %s, overrides: {s.t:"
            + " {writeMode: append}, public.parts: {writeMode: append}}}]";
    run("run", model(text.formatted("t.w"))).failed(1, "no column t.w");

    run("run", model(text.formatted("t.v"))).succeeded();
    assertThat(columns("t")).hasSize(2);
    assertThat(files("SELECT DISTINCT id FROM {parts}")).containsExactly("1");
  }

  @Test
  void aNameNeverStandsForAnotherImportsRows() throws Exception {
    String text =
        """
        steps:
          - {tables: t, where: id <= 10 %s}
          - {tables: t, where: id > 10, output: %s %s}
          - {sql: SELECT count(*) AS n FROM t, targetName: counted}
        """;
    run("run", model(text.formatted("", temp.resolve("other"), "")))
        .failed(1, "t could be", "memoryTable");
    for (List<String> names :
        List.of(List.of(", memoryTable: t", ""), List.of("", ", memoryTable: rest"))) {
      run("run", model(text.formatted(names.get(0), temp.resolve("other"), names.get(1))))
          .succeeded();
      assertThat(files("SELECT n FROM {counted}")).containsExactly("10");
    }
    run(
            "run",
            model(
                """
                steps:
                  - {tables: [t, u], targetNames: "t:both, u:both"}
                  - {sql: FROM u, memoryTable: some}
                """))
        .failed(1, "u does not exist");
  }

  @Test
  void anEngineThatCannotStartFailsOnlyItsSteps() throws Exception {
    assertThat(
            outcomes(
                run(
                        "run",
                        model(
                            """
                            steps:
                              - tables: t
                              - {sql: FROM t, memoryTable: a, engine: com.example.Missing}
                              - {sql: FROM t, targetName: b}
                            """))
                    .failed(1, "no jar has the class")))
        .containsExactly("t done", "a failed", "b done");
  }

  @Test
  void aBrokenLimitStopsWhatFollows() throws Exception {
    Files.writeString(temp.resolve("t.limits"), "rows > 30\n");
    String[] options =
        model(
            """
            steps:
              - {tables: t, store: false}
              - {profile: t, tolerances: t.limits, onFailure: STOP}
              - {sql: FROM t, targetName: checked}
            """);
    run("run", options).failed(3, "rows is 30, which breaks rows > 30");
    assertThat(output.resolve("checked")).doesNotExist();
    sql("INSERT INTO t VALUES (31, 1)");
    run("run", options).succeeded();
    assertThat(files("SELECT count(*) FROM {checked}")).containsExactly("31");
  }

  @Test
  void aResultKeepsItsValuesAndCanBeMerged() throws Exception {
    sql(
        "CREATE TABLE odd AS SELECT 1 AS id, '-0'::float8 AS zero, 'NaN'::real AS nan,"
            + " 1.50::numeric(30, 2) AS n, ARRAY['2025-01-01'::date, NULL] AS days, '\\x00'::bytea"
            + " AS b, '0001-01-01 00:00:00.000001'::timestamp AS ts FROM generate_series(1, 1)");
    String[] options =
        model(
            """
            steps:
              - tables: [odd, t]
              - {sql: "FROM odd", targetName: same}
              - {sql: "SELECT v, sum(id) AS ids FROM t GROUP BY v", targetName: sums, writeMode: merge, primaryKeys: v}
            """);
    run("run", options).succeeded();
    String text = "SELECT COLUMNS('^(id|zero|nan|n|days|b|ts)$')::VARCHAR FROM ";
    assertThat(files(text + "{same}")).isEqualTo(files(text + "{odd}"));
    assertThat(columns("same")).isEqualTo(columns("odd"));
    sql("DELETE FROM t WHERE v = 0 OR id = 1");
    JsonNode merged = run("run", options).succeeded().report().at("/steps/2/tables/0");
    assertThat(List.of(merged.get("rowsStored").asInt(), merged.get("rowsDeleted").asInt()))
        .containsExactly(1, 1);
    assertThat(files("SELECT v, ids FROM {sums} ORDER BY v"))
        .isEqualTo(source("SELECT v, sum(id) FROM t GROUP BY v ORDER BY v"));
  }

  @Test
  void anExtractorsDatasetsAreMemoryTables() throws Exception {
    Files.writeString(Files.createDirectory(temp.resolve("logs")).resolve("1.log"), "a\nb\n");
    run(
            "run",
            model(
                """
                steps:
                  - {extractor: io.tidemark.samples.LogFiles, extractorConfig: "folder=%s"}
                  - {sql: SELECT count(*) AS n FROM log_lines, targetName: counted}
                """
                    .formatted(temp.resolve("logs"))))
        .succeeded();
    assertThat(files("SELECT n FROM {counted}")).containsExactly("2");
  }

  @Test
  void planChecksTheSqlAgainstTheSourceAndWritesNothing() throws Exception {
    assertThat(run("plan", model(SELF_JOIN)).succeeded().out())
        .contains(
            "public.t -> " + output.resolve("t"),
            "on the Beam runner, because its engine is beam",
            "in duckdb -> " + output.resolve("counted"));
    run(
            "plan",
            model(
                """
                steps:
                  - tables: [t, u]
                  - {sql: SELECT idd FROM t, memoryTable: a}
                  - {join: {inputs: [{table: t, key: v}, {table: u, key: w}]}, memoryTable: b}
                  - {profile: t, tolerances: [nulls(x) = 0]}
                  - {sql: FROM t, targetName: r, primaryKeys: nope}
                """))
        .failed(
            2,
            "line 3: DuckDB",
            "line 4: u has no column w. Did you mean v?",
            "line 5: tolerances",
            "line 6: --primaryKeys");
    assertThat(output).doesNotExist();
  }

  @Test
  void theGraphOfATemplateStoresOnceWithEveryStepRepeatedAndOldLeftoversExpire() throws Exception {
    lake = Lake.on(Lake.Kind.GCS, temp);
    String[] place = lake.location().split("/", 4);
    String leftover = place[3] + "/_tidemark/models/20200101T000000Z-0/data/rows.parquet";
    ModelOptions options =
        (ModelOptions)
            Arguments.parse(
                Command.RUN,
                options(
                    model(
                        SELF_JOIN,
                        "--maxConnections=3",
                        "--report=" + lake.location() + "/report.json")));
    RunFactory.stores(options).at("gs://" + place[2]).overwrite(leftover, new byte[1]);
    RepeatedSteps.runModel(options);
    assertThat(files("SELECT pairs FROM {counted}")).containsExactly("30");
    assertThat(lake.files().resolve("report.json"))
        .content()
        .contains("\"succeeded\" : true", "4 buckets");
    assertThat(GoogleStandIn.shared().storage.names(place[2])).doesNotContain(leftover);
  }

  @Test
  void anImportThatIsTruncatedGoesToAnotherPass() throws Exception {
    sql(
        "CREATE TABLE wide AS SELECT g AS id, repeat(md5(g::text), 30) AS pad FROM"
            + " generate_series(1, 24000) g");
    FutureTask<Result> running =
        new FutureTask<>(
            () ->
                run(
                    "run",
                    model(
                        """
                        steps:
                          - {tables: wide, maxBytesPerSecond: 2MB}
                          - {sql: SELECT count(*) AS n FROM wide, targetName: counted}
                        """)));
    new Thread(running).start();
    Await.until(
        () ->
            !source(
                    "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'COPY%' AND datname ="
                        + " current_database()")
                .isEmpty());
    sql("SET lock_timeout = '5s'; TRUNCATE wide; INSERT INTO wide VALUES (1)");
    running.get().succeeded();
    assertThat(files("SELECT n FROM {counted}")).containsExactly("1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      value = {"DELETE FROM t WHERE id > 10 ~ 29", "TRUNCATE t; INSERT INTO t VALUES (1) ~ 1"})
  void theCurrentRowsOfAHistoryComeFromTheImportsInstant(String statement, String rows)
      throws Exception {
    String[] options =
        model(
            """
            steps:
              - {tables: [t, slow], lastUpdatedColumn: t.changed, maxConnections: 2}
              - {sql: SELECT count(*) AS n FROM t, targetName: counted}
            """);
    // The smallest table is read last, and waits there for the test.
    sql(
        "CREATE FUNCTION gate() RETURNS int LANGUAGE sql AS 'SELECT"
            + " pg_advisory_xact_lock_shared(1); SELECT 1' SET lock_timeout = 0",
        "CREATE VIEW slow AS SELECT gate() AS id");
    run("run", options).succeeded();
    sql("DELETE FROM t WHERE id = 30");
    FutureTask<Result> running = new FutureTask<>(() -> run("run", options));
    try (Connection gate = begin("SELECT pg_advisory_xact_lock(1)")) {
      new Thread(running).start();
      Await.until(
          () ->
              !source(
                      "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'COPY%slow%' AND wait_event"
                          + " = 'advisory' AND datname = current_database()")
                  .isEmpty());
      sql(statement);
      gate.rollback();
    }
    running.get().succeeded();
    assertThat(files("SELECT n FROM {counted}")).containsExactly(rows);
  }

  @Test
  void aTargetWhoseTablesWereReadInDifferentPassesIsReadAgainTogether() throws Exception {
    sql(
        "CREATE TABLE a (id int, changed timestamptz DEFAULT now()) PARTITION BY LIST (id); CREATE"
            + " TABLE a1 PARTITION OF a FOR VALUES IN (1)",
        "CREATE TABLE b (LIKE a); INSERT INTO a VALUES (1); INSERT INTO b VALUES (3)");
    String[] options =
        model(
            """
            steps:
              - {tables: [a, b], targetNames: ['a:ab', 'b:ab'], lastUpdatedColumn: changed, retryInterval: 1s}
              - {sql: SELECT sum(id) AS n FROM ab, targetName: counted}
            """);
    FutureTask<Result> running = new FutureTask<>(() -> run("run", options));
    try (Connection migration = begin("LOCK b")) {
      new Thread(running).start();
      Await.until(() -> Files.exists(output.resolve("ab")));
      sql("CREATE TABLE a2 PARTITION OF a FOR VALUES IN (2); UPDATE a SET id = 2");
      migration.rollback();
    }
    running.get().succeeded();
    assertThat(files("SELECT n FROM {counted}")).containsExactly("5");
  }

  @Test
  void exclusionsAddUpAcrossTheFileTheCommandLineAStepAndAnOverride() throws Exception {
    sql("CREATE TABLE people AS SELECT 1 AS id, 2 AS ssn, 3 AS born, 4 AS phone, 5 AS email");
    run(
            "run",
            model(
                """
                excludeColumns: [ssn]
                steps:
                  - tables: [people]
                    excludeColumns: [phone]
                    overrides: {people: {excludeColumns: [email]}}
                  - {tables: t, excludeColumns: [changed]}
                """,
                "--excludeColumns=born"))
        .succeeded();
    assertThat(columns("people")).containsExactly("id INTEGER");
    assertThat(columns("t")).containsExactly("id INTEGER", "v INTEGER");
  }

  @Test
  void anExclusionFromAboveMustMatchInOneStepAndNeedNotInTheOthers() throws Exception {
    sql("CREATE TABLE people AS SELECT 1 AS id, 2 AS ssn", "CREATE TABLE secret AS SELECT 1 AS id");
    String text =
        """
        excludeColumns: [%s]
        excludeTables: [%s]
        steps:
          - {tables: t}
          - {query: SELECT 1 AS one, targetName: one}
          - {tables: people, mode: ENDOFDAY}
        """;
    for (String command : List.of("plan", "run")) {
      run(command, model(text.formatted("snn", "secret"), "--mode=ENDOFDAY"))
          .failed(2, "--excludeColumns: snn matches nothing");
      run(command, model(text.formatted("ssn", "secert"), "--mode=INTRADAY"))
          .failed(2, "--excludeTables: secert matches nothing");
    }
    assertThat(output).doesNotExist();
    run("run", model(text.formatted("ssn", "secret"), "--mode=INTRADAY")).succeeded();
    run("run", model(text.formatted("ssn", "secret"), "--mode=ENDOFDAY")).succeeded();
    assertThat(columns("people")).containsExactly("id INTEGER");
  }
}
