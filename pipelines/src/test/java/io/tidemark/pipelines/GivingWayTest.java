package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tidemark.testkit.Await;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.run.RunListener;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Promise 6: a run holds up no other session, and makes none fail. */
class GivingWayTest extends DatabaseTest {
  /** One range of several batches. */
  static final String WIDE_TABLE =
      "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t SELECT g, repeat('x', 200) FROM"
          + " generate_series(1, 20000) g";

  /** Makes a statement fail, rather than the test hang, if the run does not give way. */
  static final String IMPATIENT = "SET lock_timeout = '10s'; ";

  private static final String PARTITIONED =
      """
      CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id);
      CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10);
      CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (10) TO (20);
      INSERT INTO p VALUES (1), (11);
      CREATE VIEW both_parts AS TABLE p1 UNION ALL TABLE p2
      """;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT 1",
        "ALTER ROLE reader IN DATABASE %s SET role = limited",
        "REVOKE USAGE ON LANGUAGE plpgsql FROM PUBLIC"
      })
  void aReaderGivesWayToAWaitingSession(String setUp) throws Exception {
    sql(
        WIDE_TABLE,
        "GRANT SELECT ON t TO limited",
        "GRANT limited TO reader",
        setUp.replace("%s", database));
    RunResult record =
        extractAndWhileReading(() -> sql(IMPATIENT + "ALTER TABLE t ALTER v TYPE bigint USING 2"));
    assertThat(record.succeeded()).as(record.toString()).isTrue();
    assertThat(files("SELECT count(*), sum(v) FROM {t}")).containsExactly("20000|40000");
  }

  @Test
  void aSessionThatOnlyLocksTheTableLeavesTheSnapshotInUse() throws Exception {
    sql(WIDE_TABLE);
    extractAndWhileReading(() -> sql(IMPATIENT + "BEGIN; LOCK t; DELETE FROM t; COMMIT"));
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("20000");
  }

  @Test
  void aSessionThatWaitsOnlyForTheSnapshotIsLeftToWait() throws Exception {
    sql(WIDE_TABLE, "CREATE TABLE other (id int PRIMARY KEY)");
    RunResult record =
        extractAndWhileReading(
            () ->
                assertThatThrownBy(
                        () -> {
                          try (Connection maintenance = connect()) {
                            Sql.execute(maintenance, "SET lock_timeout = '1s'");
                            Sql.execute(maintenance, "REINDEX TABLE CONCURRENTLY other");
                          }
                        })
                    .hasMessageContaining("lock timeout"),
            "--retryCount=0");
    assertThat(record.succeeded()).as(record.toString()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"p", "both_parts"})
  void maintenanceThatLocksInAnotherOrderMeetsNoDeadlock(String table) throws Exception {
    sql(PARTITIONED);
    try (Connection maintenance = begin("TRUNCATE p2")) {
      RunResult record =
          extractWith(
              new RunListener() {
                @Override
                public void retrying(Failure failure) {
                  try {
                    Sql.execute(
                        maintenance,
                        "SET lock_timeout = 1; TRUNCATE p1; INSERT INTO p VALUES (2); COMMIT");
                  } catch (SQLException e) {
                    throw new AssertionError(e);
                  }
                }
              },
              "--tables=" + table);
      assertThat(record.succeeded()).as(record.toString()).isTrue();
    }
    assertThat(files("SELECT id FROM {" + table + "}")).containsExactly("2");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "--coalesce=false",
        "--where=id > 0",
        "--extraColumns=id AS again",
        "--username=limited",
        "--consistency=range"
      })
  void aTableThatStaysLockedFailsAloneAndByName(String option) throws Exception {
    sql(WIDE_TABLE, PARTITIONED, "GRANT SELECT ON t, p TO limited");
    try (Connection migration = begin("LOCK TABLE p1")) {
      run("extract", "--tables=t,p", "--retryCount=1", option)
          .failed(1, "public.p: Another session holds an exclusive lock", "--retryCount");
      migration.rollback();
    }
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("20000");
  }

  @Test
  void aConnectionLimitMeansFewerReaders() throws Exception {
    sql(WIDE_TABLE, "CREATE ROLE " + database + " LOGIN CONNECTION LIMIT 2 IN ROLE reader");
    assertThat(
            extract(
                    "--username=" + database,
                    "--maxConnections=8",
                    "--maxRowsPerPartition=500",
                    "--retryCount=0")
                .number("rowsStored"))
        .isEqualTo(20000);
  }

  @Test
  void noStatementLocksEveryPartition() throws Exception {
    try (TestServer small =
        TestServer.create(
            "max_locks_per_transaction",
            "10",
            "max_connections",
            "10",
            "max_prepared_transactions",
            "0",
            "fsync",
            "off")) {
      server = small;
      small.execute("postgres", "CREATE DATABASE " + database);
      sql(
          "CREATE TABLE t (id int PRIMARY KEY, a int, b int, changed int) PARTITION BY RANGE (id)",
          "CREATE INDEX ON t (a); CREATE INDEX ON t (b); CREATE INDEX ON t (changed); GRANT SELECT"
              + " ON t TO limited; CREATE VIEW w AS TABLE t",
          """
          DO $$ BEGIN FOR i IN 0..699 LOOP
            EXECUTE format('CREATE TABLE t%s PARTITION OF t FOR VALUES FROM (%s) TO (%s)', i, i, i + 1);
            INSERT INTO t VALUES (i);
            COMMIT;
          END LOOP; END $$
          """);
      assertThatThrownBy(() -> source("SELECT count(*) FROM t"))
          .hasMessageContaining("out of shared memory");

      extract("--writeMode=merge");
      sql("DELETE FROM t WHERE id = 5");
      assertThat(extract("--writeMode=merge", "--username=limited").number("rowsDeleted")).isOne();
      run("verify", "--writeMode=merge").succeeded();
      sql(
          "CREATE TABLE wide (LIKE t) PARTITION BY RANGE (id, a); CREATE TABLE rest PARTITION OF"
              + " wide DEFAULT; GRANT SELECT ON wide TO limited",
          "DO $$ BEGIN FOR i IN 0..199 LOOP EXECUTE format('CREATE TABLE wide%s PARTITION OF wide"
              + " FOR VALUES FROM (%s, 0) TO (%s, 9)', i, i, i); COMMIT; END LOOP; END $$");
      run("extract", "--tables=wide", "--username=limited")
          .failed(1, "public.wide", "SELECT granted on its partitions");
      run("plan", "--writeMode=merge", "--username=limited", "--extraColumns=id + 1 AS next")
          .succeeded();
      run("extract", "--tables=rest", "--where=id IN (SELECT id FROM t)")
          .failed(1, "Reading it could lock");
      run("extract", "--tables=w").failed(1, "public.w", "max_locks_per_transaction");
      run("extract", "--query=TABLE w", "--targetName=q", "--tables=")
          .failed(1, "max_locks_per_transaction");
    }
  }

  @Test
  void givingWayWhileARunIsPlannedCostsNoTableItsRun() throws Exception {
    sql(
        WIDE_TABLE,
        "CREATE TABLE base AS SELECT 1 AS id",
        "CREATE VIEW slow AS SELECT id FROM base WHERE pg_sleep(60)::text = ''");
    FutureTask<Result> running =
        new FutureTask<>(
            () -> run("extract", "--tables=t,slow", "--lastUpdatedColumn=id", "--retryCount=0"));
    new Thread(running).start();
    Await.until(
        () ->
            !source(
                    "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE"
                        + " '%MAX(%' AND datname = current_database()")
                .isEmpty());
    sql(IMPATIENT + "CREATE OR REPLACE VIEW slow AS TABLE base");
    running.get().failed(1, "public.slow: slow was truncated, rewritten or altered");
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("20000");
  }

  @ParameterizedTest
  @ValueSource(strings = {"t,p", "p"})
  void aLockedTableIsNotTakenToLackItsExtraColumn(String tables) throws Exception {
    sql(WIDE_TABLE, PARTITIONED);
    try (Connection migration = begin("LOCK TABLE p")) {
      run(
              "extract",
              "--tables=" + tables,
              "--extraColumns=id + 0 AS version",
              "--lastUpdatedColumn=version",
              "--retryCount=0")
          .failed(1, "public.p: Another session holds an exclusive lock");
      migration.rollback();
    }
    assertThat(Files.exists(output.resolve("t"))).isEqualTo(tables.contains("t"));
  }
}
