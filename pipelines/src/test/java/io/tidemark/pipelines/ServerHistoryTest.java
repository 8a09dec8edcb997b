package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testkit.Await;
import io.tidemark.transforms.plan.RunResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Servers that have lost commits, or that keep their identity to themselves. */
class ServerHistoryTest extends DatabaseTest {
  private static final String ROWS = "SELECT id, v FROM %s ORDER BY id";

  @Override
  TestServer startServer() throws Exception {
    return TestServer.create();
  }

  @BeforeEach
  void createTable() throws SQLException {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v int DEFAULT 0, changed timestamptz DEFAULT"
            + " '2025-01-01Z')",
        "INSERT INTO t SELECT generate_series(1, 20)");
  }

  @AfterEach
  void stopServer() {
    server.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBackupThatTakesTheServersPlaceIsNoticed(boolean stateNamesTheStart) throws Exception {
    Path backup = server.backup();
    for (int id = 1; id <= 5; id++) {
      sql("UPDATE t SET v = 1 WHERE id = " + id);
    }
    extract("--writeMode=merge");
    Path entry = output.resolve("_tidemark/tables/t/log/000000000001.json");
    if (!stateNamesTheStart) {
      Files.writeString(
          entry, Files.readString(entry).replaceFirst("\"serverStart\" : \"\\d+\",", ""));
      assertThat(run("plan", "--writeMode=merge").succeeded().text("reads"))
          .isEqualTo("changes, with the guard");
    }

    server.restore(backup);
    for (int id = 11; id <= 20; id++) {
      sql("UPDATE t SET v = 2 WHERE id = " + id);
    }
    assertThat(extract("--writeMode=merge").text("message")).contains("the server has restarted");
    assertThat(files(ROWS.formatted("{t}"))).isEqualTo(source(ROWS.formatted("t")));
    assertThat(extract("--writeMode=merge").number("rowsRead")).isZero();
  }

  @Test
  void recoveryFromTheCrashOfOneBackendIsNoticed() throws Exception {
    extract("--writeMode=merge");
    List<String> started = source("SELECT pg_postmaster_start_time()");
    try (Connection victim = connect()) {
      ProcessHandle.of(Long.parseLong(Sql.query(victim, "SELECT pg_backend_pid()").get(0)))
          .orElseThrow()
          .destroyForcibly();
    }
    Await.until(() -> run("plan", "--writeMode=merge").out().contains("the server has restarted"));
    assertThat(source("SELECT pg_postmaster_start_time()")).isEqualTo(started);
  }

  @Test
  void aServerThatRefusesItsControlDataIsReadAllTheSame() throws Exception {
    sql(
        "REVOKE EXECUTE ON FUNCTION pg_control_system, pg_control_checkpoint, pg_control_recovery,"
            + " pg_walfile_name FROM PUBLIC");
    extract("--writeMode=merge");
    sql("UPDATE t SET v = 1 WHERE id = 1");
    assertThat(extract("--writeMode=merge").number("rowsRead")).isOne();
    server.restart();
    assertThat(extract("--writeMode=merge").number("rowsRead")).isEqualTo(20);
  }

  @Test
  void aConnectionThatTheServerEndsForIdlingIsReplaced() throws Exception {
    sql("ALTER ROLE reader SET idle_session_timeout = '1s'");
    RunResult record =
        extractAndAfterRanges(
            1,
            () ->
                Await.until(
                    () ->
                        source("SELECT count(*) FROM pg_stat_activity WHERE usename = 'reader'")
                            .contains("1")),
            "--maxRowsPerPartition=5",
            "--maxConnections=2");
    assertThat(record.succeeded()).as(record.toString()).isTrue();
  }

  @Test
  void aDatabaseThatOnlySpeaksTheProtocolIsSentToTheGenericDialect() throws Exception {
    sql(
        "CREATE OR REPLACE FUNCTION pg_catalog.version() RETURNS text LANGUAGE sql AS $$SELECT"
            + " 'PostgreSQL 15.2-YB-2025.1.0.0-b0'$$");
    run("extract").failed(1, "YugabyteDB", "--dialect=generic");
  }
}
