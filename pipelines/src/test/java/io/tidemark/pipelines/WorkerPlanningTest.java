package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.tidemark.options.ExtractOptions;
import io.tidemark.testkit.Await;
import io.tidemark.testkit.Lake;
import io.tidemark.transforms.beam.ExtractGraph;
import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.RunListener;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Promises 1 to 4 where the launcher holds nothing, as in a template launch. */
class WorkerPlanningTest extends DatabaseTest {
  private static final String ON_WORKER = "--planOn=worker";
  private static final String ROWS = "SELECT id, v FROM %s ORDER BY id, v";

  @BeforeEach
  void createTable() throws SQLException {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v int, changed timestamptz DEFAULT now())",
        "INSERT INTO t SELECT g, 1 FROM generate_series(1, 600) g");
  }

  private ExtractOptions parsed(String... given) {
    return (ExtractOptions)
        Arguments.parse(Command.EXTRACT, options(with(given, "--maxConnections=3")));
  }

  private JsonNode launchTemplate(String... given) throws Exception {
    RepeatedSteps.main(
        options(
                with(
                    given,
                    "--maxConnections=3",
                    "--maxRowsPerPartition=200",
                    "--report=" + lake.location() + "/report.json"))
            .toArray(String[]::new));
    return new ObjectMapper().readTree(lake.files().resolve("report.json").toFile());
  }

  @ParameterizedTest
  @ValueSource(strings = {"append", "merge", "overwrite"})
  void withEveryStepRepeatedALateCommitArrivesOnceAndNothingElseTwice(String mode)
      throws Exception {
    lake = Lake.on(Lake.Kind.GCS, temp);
    String[] options = {BY_CHANGED, "--writeMode=" + mode};
    try (Connection slow = begin("INSERT INTO t VALUES (0, 1)")) {
      sql("INSERT INTO t VALUES (601, 1)");
      assertThat(launchTemplate(options).get("oneSnapshot").asBoolean()).isFalse();
      slow.commit();
    }
    sql("UPDATE t SET v = v WHERE id % 2 = 0");
    if (!mode.equals("append")) {
      sql("DELETE FROM t WHERE id % 150 = 1", "UPDATE t SET v = 2 WHERE id % 150 = 2");
    }
    assertThat(launchTemplate(options).get("succeeded").asBoolean()).isTrue();
    assertThat(files(ROWS.formatted("{t}"))).isEqualTo(source(ROWS.formatted("t")));
    assertThat(lake.files().resolve("_tidemark/tables/t/log").toFile().list()).hasSize(2);
  }

  @Test
  void aTemplatesFailureFailsTheJobAndIsInItsReport() throws Exception {
    lake = Lake.on(Lake.Kind.GCS, temp);
    sql("CREATE TABLE bad AS SELECT 'NaN'::numeric(5, 2) AS n");
    for (String[] attempt :
        new String[][] {
          {"--tables=gone", "no table or view gone"},
          {"--username=limited", "permission denied"},
          {"--tables=t,bad", "holds NaN"}
        }) {
      assertThatThrownBy(() -> launchTemplate(attempt[0])).hasMessageContaining(attempt[1]);
      assertThat(lake.files().resolve("report.json"))
          .content()
          .contains("\"succeeded\" : false", attempt[1]);
    }
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("600");
  }

  @Test
  void aDescriptionThatIsRunAgainIsRefusedRatherThanPassedForDone() throws Exception {
    lake = Lake.on(Lake.Kind.GCS, temp);
    Run described = RepeatedSteps.describe(parsed());
    for (String job : List.of("first", "second")) {
      ExtractOptions options = parsed();
      options.as(ExtractGraph.JobIdOptions.class).setJobId(job);
      if (job.equals("first")) {
        RepeatedSteps.run(described, options);
      } else {
        assertThatThrownBy(() -> RepeatedSteps.run(described, options))
            .hasMessageContaining("has been run before");
      }
    }
  }

  @Test
  void aLauncherThatWaitsGetsTheWorkersVerdict() throws Exception {
    run("extract", ON_WORKER, "--tables=tt").failed(2, "Did you mean public.t?");
    run("extract", ON_WORKER, "--username=limited").failed(1, "GRANT SELECT");
    run("extract", ON_WORKER, "--consistency=run").failed(2, "--planOn=launcher");
    run("verify", ON_WORKER).failed(2, "--planOn=launcher");
    assertThat(extract(ON_WORKER).number("rowsStored")).isEqualTo(600);
    assertThat(output.resolve("_tidemark/runs")).isEmptyDirectory();
  }

  @Test
  void aColumnThatChangesItsTypeBetweenRangesIsNotRounded() throws Exception {
    RunResult record =
        extractAndAfterRanges(
            1,
            () -> sql("ALTER TABLE t ALTER v TYPE float8 USING v + 0.25"),
            ON_WORKER,
            "--maxRowsPerPartition=200",
            "--maxConnections=2");
    assertThat(record.succeeded()).isTrue();
    assertThat(files("SELECT DISTINCT v FROM {t}")).containsExactly("1.25");
  }

  @Test
  void aLongRangeLetsAWaitingSessionPass() throws Exception {
    sql(
        "CREATE TABLE wide AS SELECT g AS id, repeat(md5(g::text), 30) AS pad FROM"
            + " generate_series(1, 24000) g");
    CompletableFuture<RunResult> run =
        CompletableFuture.supplyAsync(
            () ->
                extractWith(
                    RunListener.NONE, ON_WORKER, "--tables=wide", "--maxBytesPerSecond=2MB"));
    Await.until(
        () ->
            !source(
                    "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'COPY%' AND datname ="
                        + " current_database()")
                .isEmpty());
    // Unless the reader lets go, its lock lasts for several times this long.
    sql("SET lock_timeout = '3s'; DELETE FROM wide WHERE id > 10; TRUNCATE wide");
    assertThat(run.get().succeeded()).isTrue();
    assertThat(files("SELECT count(*) FROM {wide}")).containsExactly("0");
  }
}
