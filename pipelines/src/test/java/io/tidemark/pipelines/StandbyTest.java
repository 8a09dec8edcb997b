package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.plan.TableReport;
import java.sql.Connection;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A hot standby as the source, and a failover to it. */
class StandbyTest extends DatabaseTest {

  @Override
  TestServer startServer() throws Exception {
    return TestServer.create();
  }

  @AfterEach
  void stopServer() {
    server.close();
  }

  @Test
  void theGuardWorksOnAStandbyAndAFailoverStoresNothingTwice() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, changed timestamptz DEFAULT now())",
        "INSERT INTO t VALUES (1)");
    try (TestServer standby = server.standby("hot_standby_feedback", "on")) {
      String url = "--jdbcUrl=" + standby.url(database);
      try (Connection slow = begin("INSERT INTO t VALUES (2)")) {
        sql("INSERT INTO t VALUES (3)");
        standby.awaitReplayOf(server);
        assertThat(
                extract(url, BY_CHANGED, "--maxRowsPerPartition=1")
                    .report()
                    .get("oneSnapshot")
                    .asBoolean())
            .isTrue();
        slow.commit();
      }
      standby.awaitReplayOf(server);
      assertThat(extract(url, BY_CHANGED).number("guardOnlyRows")).isEqualTo(1);
      run("extract", url, BY_CHANGED, "--guardEvery=never")
          .failed(1, "standby", "--lastUpdatedOffset");

      // The old primary uses transaction ids that the promoted standby will use again.
      standby.execute(database, "SELECT pg_promote()");
      sql("INSERT INTO t VALUES (4)");
      assertThat(extract(BY_CHANGED).number("rowsStored")).isEqualTo(1);
      standby.execute(database, "INSERT INTO t VALUES (5, '2001-01-01Z')");
      assertThat(extract(url, BY_CHANGED).text("message")).contains("history changed");
      assertThat(files("SELECT id FROM {t} ORDER BY id")).containsExactly("1", "2", "3", "4", "5");
    }
  }

  @Test
  void aStandbyThatCancelsTheReadIsRetriedOrNamed() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, n int)",
        "INSERT INTO t SELECT g, 0 FROM generate_series(1, 2000) g");
    try (TestServer standby =
        server.standby("hot_standby_feedback", "off", "max_standby_streaming_delay", "0")) {
      Action conflict =
          () -> {
            sql(
                "UPDATE t SET n = n + 1",
                "VACUUM (TRUNCATE false) t",
                "COMMENT ON TABLE t IS 'this commit sends the log'");
            standby.awaitReplayOf(server);
          };
      String url = "--jdbcUrl=" + standby.url(database);
      RunResult refused =
          extractAndAfterRanges(
              2,
              conflict,
              url,
              "--writeMode=merge",
              "--maxRowsPerPartition=200",
              "--maxConnections=2",
              "--retryCount=0");
      assertThat(refused.tables().get(0).message())
          .contains("hot_standby_feedback", "max_standby_streaming_delay");
      assertThat(output.resolve("t")).doesNotExist();

      assertThat(
              extractAndAfterRanges(
                      4,
                      conflict,
                      url,
                      "--writeMode=merge",
                      "--maxRowsPerPartition=200",
                      "--maxConnections=2",
                      "--retryInterval=100ms")
                  .succeeded())
          .isTrue();
      sql("DELETE FROM t WHERE id = 7");
      standby.awaitReplayOf(server);
      extract(url, "--writeMode=merge");
      assertThat(files("SELECT n, count(*), count(DISTINCT id) FROM {t} GROUP BY n"))
          .containsExactly("2|1999|1999");
    }
  }

  @Test
  void aRestartOfTheServerIsOutlastedAndTrustsNoRangeFromBeforeIt() throws Exception {
    sql("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t SELECT generate_series(1, 1000)");
    TableReport report =
        extractAndAfterRanges(
                6,
                server::restart,
                "--maxRowsPerPartition=100",
                "--maxConnections=2",
                "--retryInterval=100ms")
            .tables()
            .get(0);
    assertThat(List.of(report.rowsResumed(), report.rowsRead(), report.rowsStored()))
        .containsExactly(0L, 1000L, 1000L);
  }

  @Test
  void aReaderOnAStandbyGivesWayToTheReplayOfATruncate() throws Exception {
    sql(GivingWayTest.WIDE_TABLE, "CREATE UNLOGGED TABLE scratch (id int)");
    try (TestServer standby =
        server.standby("hot_standby_feedback", "on", "max_standby_streaming_delay", "-1")) {
      String url = "--jdbcUrl=" + standby.url(database);
      RunResult record =
          extractAndWhileReading(
              () -> {
                sql("TRUNCATE t; INSERT INTO t VALUES (1)");
                standby.awaitReplayOf(server);
              },
              url,
              "--tables=t,scratch");
      assertThat(record.tables())
          .extracting(TableReport::message)
          .anyMatch(message -> message.contains("unlogged"));
      assertThat(files("SELECT count(*) FROM {t}")).containsExactly("1");
    }
  }
}
