package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.plan.TableReport;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A load keeps its finished ranges, and still commits one instant. */
@OnDirectRunner
class ResumeTest extends DatabaseTest {
  private static final String[] TEN_RANGES = {"--maxRowsPerPartition=100", "--maxConnections=2"};

  private void createTable() throws SQLException {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, n int, changed timestamptz DEFAULT now())",
        "INSERT INTO t SELECT g, 0 FROM generate_series(1, 1000) g");
  }

  private void loseSnapshotAfter(int ranges, String... options) {
    RunResult record =
        extractAndAfterRanges(
            ranges,
            () ->
                sql(
                    "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname ="
                        + " current_database() AND usename = 'reader'"),
            with(options, "--retryCount=0"));
    assertThat(record.succeeded()).isFalse();
  }

  private void assertEqualToSource() throws SQLException {
    assertThat(files("SELECT id, n FROM {t} ORDER BY id"))
        .isEqualTo(source("SELECT id, n FROM t ORDER BY id"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"append", "overwrite", "merge"})
  void finishedRangesAreBroughtUpToTheNextSnapshot(String mode) throws Exception {
    createTable();
    String[] options = with(TEN_RANGES, BY_CHANGED, "--writeMode=" + mode);
    try (Connection slow = begin("UPDATE t SET n = 5 WHERE id % 100 = 5")) {
      loseSnapshotAfter(4, options);
      slow.commit();
    }
    sql(
        "UPDATE t SET n = 1 WHERE id % 100 = 1",
        "DELETE FROM t WHERE id % 100 = 2",
        "UPDATE t SET id = CASE WHEN id < 500 THEN id + 2000 ELSE -id END WHERE id % 100 = 3");
    assertThat(run("plan", options).succeeded().out()).contains("resumes       4 ranges");
    Result result = extract(options);
    assertEqualToSource();
    assertThat(result.number("rowsResumed")).isEqualTo(400);
    assertThat(result.number("rowsRead")).isLessThan(620);
    assertThat(output.resolve("_tidemark/tables/t/staging")).isEmptyDirectory();

    sql("UPDATE t SET n = n");
    assertThat(extract(options).number("rowsStored")).isEqualTo(mode.equals("overwrite") ? 990 : 0);
  }

  @Test
  void progressAddsUpOverSeveralAttempts() throws Exception {
    createTable();
    loseSnapshotAfter(3, TEN_RANGES);
    sql("UPDATE t SET n = 1 WHERE id % 10 = 0");
    loseSnapshotAfter(4, TEN_RANGES);
    sql("DELETE FROM t WHERE id % 20 = 0");
    assertThat(extract(TEN_RANGES).number("rowsResumed")).isEqualTo(700);
    assertEqualToSource();
  }

  @Test
  void givingWayToDdlKeepsTheFinishedRanges() throws Exception {
    createTable();
    TableReport report =
        extractAndAfterRanges(7, () -> sql("VACUUM FULL t"), TEN_RANGES).tables().get(0);
    assertThat(List.of(report.rowsResumed(), report.rowsRead())).containsExactly(700L, 300L);
    assertEqualToSource();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ALTER TABLE t DROP n, ADD n int DEFAULT 7",
        "CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u SELECT id, 7 FROM t; DROP TABLE t;"
            + " ALTER TABLE u RENAME TO t"
      })
  void aChangeThatTheGuardCannotSeeStartsTheLoadOver(String change) throws Exception {
    createTable();
    loseSnapshotAfter(4, TEN_RANGES);
    sql(change);
    assertThat(extract(TEN_RANGES).number("rowsResumed")).isZero();
    assertEqualToSource();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void pageRangesResumeUnlessTheirRowsHaveMoved(boolean moved) throws Exception {
    sql(
        "CREATE TABLE t (id uuid PRIMARY KEY, n int, pad text)",
        "INSERT INTO t SELECT md5(g::text)::uuid, g, repeat(md5(g::text), 5) FROM"
            + " generate_series(1, 60000) g");
    String[] options = {"--maxRowsPerPartition=10000", "--maxConnections=2"};
    assertThat(run("plan", options).succeeded().out()).contains("of pages");
    loseSnapshotAfter(3, options);
    sql(
        "DELETE FROM t WHERE n % 1000 = 0",
        "VACUUM t", "UPDATE t SET n = -n WHERE n % 777 = 0", moved ? "VACUUM FULL t" : "SELECT 1");
    assertThat(extract(options).number("rowsResumed")).isEqualTo(moved ? 0 : 30_000);
    assertEqualToSource();
  }

  @Test
  void aFullReReadOfAHistoryResumesAndStoresOnlyWhatDiffers() throws Exception {
    createTable();
    extract(BY_CHANGED);
    String[] options = with(TEN_RANGES, BY_CHANGED, "--forceFullLoad");
    sql("UPDATE t SET n = 1 WHERE id % 100 = 1");
    loseSnapshotAfter(5, options);
    sql("UPDATE t SET n = 0 WHERE id % 200 = 1");
    Result result = extract(options);
    assertThat(List.of(result.number("rowsResumed"), result.number("rowsStored")))
        .containsExactly(500L, 5L);
  }

  @Test
  void aPermanentFaultIsNotRetried() throws Exception {
    sql("CREATE VIEW t AS SELECT 1 / (g - 5) AS n FROM generate_series(1, 9) g");
    assertThat(run("extract").failed(1, "division by zero").err()).doesNotContain("Trying again");
  }

  @Test
  void aResumedReReadOfAMirrorDropsWhatWasDeletedFromItsFinishedRanges() throws Exception {
    createTable();
    extract("--writeMode=merge");
    String[] options = with(TEN_RANGES, "--writeMode=merge", "--forceFullLoad");
    loseSnapshotAfter(5, options);
    onOutput("compact").succeeded();
    sql("DELETE FROM t WHERE id % 100 = 1", "UPDATE t SET id = -id WHERE id % 100 = 2");
    assertThat(extract(options).number("rowsResumed"))
        .as("a compaction with nothing to fold leaves them")
        .isEqualTo(500);
    assertEqualToSource();
  }

  @Test
  void aResumedFullCopyHasOneExtractionTime() throws Exception {
    createTable();
    extract("--writeMode=append");
    loseSnapshotAfter(4, with(TEN_RANGES, "--writeMode=append"));
    sql("UPDATE t SET n = 1 WHERE id % 100 = 1");
    Result result =
        run(
                "run",
                model(
                    """
                    steps:
                      - {tables: t, writeMode: append}
                      - {sql: SELECT count(*) AS n FROM t, targetName: counted}
                    """,
                    TEN_RANGES))
            .succeeded();
    assertThat(result.report().findValue("rowsResumed").asLong()).isEqualTo(400);
    assertThat(files("SELECT count(*), count(DISTINCT system_timestamp_of_extraction) FROM {t}"))
        .containsExactly("2000|2");
    assertThat(files("SELECT n FROM {counted}")).containsExactly("1000");
  }
}
