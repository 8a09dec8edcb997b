package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tidemark.testkit.Await;
import io.tidemark.transforms.plan.RunResult;
import org.junit.jupiter.api.Test;

/** A network that stops without closing its connections. */
class StallTest extends DatabaseTest {
  private static final String[] IMPATIENT = {
    "--stallTimeout=1s", "--retryInterval=200ms", "--maxConnections=2"
  };

  private String through(TcpProxy proxy) {
    return "--jdbcUrl=jdbc:postgresql://127.0.0.1:" + proxy.port() + "/" + database;
  }

  @Test
  void theServerFreesTheTableAndTheRunTriesAgain() throws Exception {
    sql(
        "CREATE TABLE t AS SELECT g AS id, repeat('x', 1000) AS v FROM generate_series(1, 60000)"
            + " g");
    try (TcpProxy proxy = new TcpProxy(server.port())) {
      RunResult record =
          extractAndWhileReading(
              () -> {
                proxy.stallOpen();
                sql(GivingWayTest.IMPATIENT + "ALTER TABLE t ADD more int");
                Await.until(
                    () ->
                        source(
                                "SELECT FROM pg_stat_activity WHERE usename = 'reader' AND datname"
                                    + " = current_database()")
                            .isEmpty());
              },
              with(IMPATIENT, through(proxy)));
      assertThat(record.succeeded()).as(record.toString()).isTrue();
    }
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("60000");
  }

  @Test
  void oneStalledReaderIsReplacedUnderTheSameSnapshot() throws Exception {
    sql(
        "CREATE TABLE t AS SELECT g AS id, repeat('x', 1000) AS v FROM generate_series(1, 60000)"
            + " g");
    try (TcpProxy proxy = new TcpProxy(server.port())) {
      extractAndWhileReading(
          () -> {
            proxy.stall(
                Integer.parseInt(
                    source(
                            "SELECT client_port FROM pg_stat_activity WHERE datname ="
                                + " current_database() AND query LIKE 'COPY%'")
                        .get(0)));
            sql("DELETE FROM t");
          },
          with(IMPATIENT, through(proxy)));
    }
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("60000");
  }

  @Test
  void aNetworkThatStaysDownEndsTheRun() throws Exception {
    sql(GivingWayTest.WIDE_TABLE);
    try (TcpProxy proxy = new TcpProxy(server.port())) {
      assertThatThrownBy(
              () ->
                  extractAndAfterRanges(
                      1,
                      proxy::stallAll,
                      with(
                          IMPATIENT,
                          through(proxy),
                          "--maxRowsPerPartition=1000",
                          "--retryCount=1")))
          .hasMessageContaining("Cannot reach the database");
    }
  }

  @Test
  void aQueryThatIsOnlySlowIsWaitedFor() throws Exception {
    sql("CREATE VIEW t AS SELECT 1 AS id FROM pg_sleep(3)");
    assertThat(extract(with(IMPATIENT, "--retryCount=0")).number("rowsStored")).isOne();
  }
}
