package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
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
      assertThat(extract(BY_CHANGED).number("rowsRead")).isEqualTo(1);
      standby.execute(database, "INSERT INTO t VALUES (5, '2001-01-01Z')");
      assertThat(extract(url, BY_CHANGED).text("message")).contains("history changed");
      assertThat(files("SELECT id FROM {t} ORDER BY id")).containsExactly("1", "2", "3", "4", "5");
    }
  }
}
