package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testkit.Await;
import io.tidemark.testkit.Folders;
import io.tidemark.transforms.plan.RunResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each way of reading, once, on a version of PostgreSQL that the other tests do not use. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class PostgresVersionContract extends DatabaseTest {
  static final String MERGE = "--writeMode=merge";

  private final int majorVersion;

  PostgresVersionContract(int majorVersion) {
    this.majorVersion = majorVersion;
  }

  @Override
  TestServer startServer() throws Exception {
    return server == null ? TestServer.create(majorVersion) : server;
  }

  @AfterAll
  void stopServer() {
    server.close();
  }

  private void createTable(String name) throws SQLException {
    sql(
        "CREATE TABLE %s (id int PRIMARY KEY, v text, changed timestamptz DEFAULT now())"
            .formatted(name),
        "INSERT INTO %s SELECT g, 'v' || g FROM generate_series(1, 400) g".formatted(name));
  }

  private void assertCopied(String table) throws SQLException {
    assertThat(files("SELECT id, v FROM {" + table + "} ORDER BY id"))
        .isEqualTo(source("SELECT id, v FROM " + table + " ORDER BY id"));
  }

  @Test
  void theServerHasThatVersion() throws Exception {
    assertThat(source("SHOW server_version").get(0)).startsWith(majorVersion + ".");
  }

  @ParameterizedTest
  @CsvSource({"PRIMARY KEY, 4 ranges of keys", "NOT NULL, 4 ranges of pages"})
  void typesAreLoadedInRanges(String key, String ranges) throws Exception {
    sql(
        "CREATE TYPE size AS ENUM ('S', 'L')",
        "CREATE TABLE t (id bigint %s, n numeric(12,3), f float8, b boolean, s text, u uuid, j jsonb, d date, moment timestamptz, raw bytea, list int[], e size)"
            .formatted(key),
        """
        INSERT INTO t SELECT g, g / -8.0, g / 7.0, g % 2 = 0, nullif('größe ' || g % 9, 'größe 0'),
          md5(g::text)::uuid, jsonb_build_object('g', g), date '1999-12-01' + g,
          timestamptz '2025-01-01 00:00:00.000001Z' + g * interval '1 hour', int4send(g),
          ARRAY[g, NULL], (enum_range(NULL::size))[1 + g % 2]
        FROM generate_series(1, 400) g
        """);
    String small = "--maxRowsPerPartition=100";
    assertThat(run("plan", small).succeeded().out()).contains(ranges);
    assertThat(extract(small).number("ranges")).isEqualTo(4);
    String select =
        "SELECT id, n, f, b::text, s, u, j, d, moment::text, %s, list[1], list[2], e FROM %s ORDER"
            + " BY id";
    assertThat(files(select.formatted("lower(hex(raw))", "{t}")))
        .isEqualTo(source(select.formatted("encode(raw, 'hex')", "t")));
  }

  @Test
  void aPartitionedTableNeedsAGrantOnlyOnItsParent() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id)",
        "CREATE TABLE low PARTITION OF t FOR VALUES FROM (MINVALUE) TO (150)",
        "CREATE TABLE high PARTITION OF t DEFAULT",
        "INSERT INTO t SELECT g, 'v' || g FROM generate_series(1, 400) g",
        "GRANT SELECT ON t TO limited");
    String[] options = {"--username=limited", MERGE, "--maxRowsPerPartition=100"};
    extract(options);
    assertCopied("t");
    sql("UPDATE t SET id = 1000 WHERE id = 1", "DELETE FROM t WHERE id = 300");
    assertThat(extract(options).number("rowsRead")).isEqualTo(1);
    assertCopied("t");
  }

  @Test
  void aMergedViewFollowsItsTable() throws Exception {
    createTable("base");
    sql("CREATE VIEW t AS SELECT id, upper(v) AS v FROM base WHERE id % 2 = 0");
    extract(MERGE, "--primaryKeys=id");
    assertCopied("t");
    sql("UPDATE base SET v = 'new' WHERE id = 2", "DELETE FROM base WHERE id = 4");
    extract(MERGE, "--primaryKeys=id");
    assertCopied("t");
  }

  @Test
  void aGuardedMergeFindsALateCommitAndDeletes() throws Exception {
    createTable("t");
    try (Connection slow = begin("UPDATE t SET v = 'late' WHERE id = 7")) {
      extract(MERGE, BY_CHANGED);
      slow.commit();
    }
    sql("DELETE FROM t WHERE id % 100 = 0");
    Result result = extract(MERGE, BY_CHANGED);
    assertThat(result.number("rowsRead")).isEqualTo(1);
    assertThat(result.number("guardOnlyRows")).isEqualTo(1);
    assertThat(result.number("rowsDeleted")).isEqualTo(4);
    assertCopied("t");
  }

  @Test
  void anAppendStoresEachVersionOnce() throws Exception {
    createTable("t");
    extract(BY_CHANGED);
    sql("UPDATE t SET v = 'new', changed = now() WHERE id = 7", "UPDATE t SET v = v WHERE id = 8");
    extract(BY_CHANGED);
    extract(BY_CHANGED);
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("401");
    assertThat(files("SELECT id, v FROM {t} WHERE _tidemark_run > 1")).containsExactly("7|new");
  }

  @Test
  void aReaderGivesWayToAnAlter() throws Exception {
    createTable("t");
    // The only range takes eight seconds, until this column is dropped.
    sql("ALTER TABLE t ADD pad text DEFAULT repeat('x', 1000)");
    FutureTask<Result> run =
        new FutureTask<>(() -> extract("--maxConnections=2", "--maxBytesPerSecond=50kB"));
    new Thread(run).start();
    Await.until(
        () ->
            !source(
                    "SELECT FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE usename ="
                        + " 'reader' AND relation = 't'::regclass AND query LIKE '%COPY (%'")
                .isEmpty());
    sql("SET lock_timeout = '4s'; ALTER TABLE t DROP pad");
    run.get(1, TimeUnit.MINUTES);
    assertThat(columns("t")).hasSize(3);
    assertCopied("t");
  }

  @Test
  void aTableThatIsTruncatedDuringTheRunIsReadAgain() throws Exception {
    createTable("t");
    RunResult record =
        extractAndAfterRanges(
            1,
            () -> sql("TRUNCATE t; INSERT INTO t SELECT g, 'new' FROM generate_series(50, 450) g"),
            "--maxConnections=2",
            "--maxRowsPerPartition=100");
    assertThat(record.succeeded()).as(record.toString()).isTrue();
    assertCopied("t");
  }

  @Test
  void verifyPassesAGoodCopyAndFailsOneThatLacksRows() throws Exception {
    createTable("t");
    String[] options = {MERGE, "--maxRowsPerPartition=100"};
    extract(options);
    assertThat(run("verify", options).succeeded().out()).containsPattern("public.t +ok +400");
    Path file = Folders.parquetFiles(output.resolve("t")).get(0);
    Path shorter = temp.resolve("shorter.parquet");
    try (Connection duck = DriverManager.getConnection("jdbc:duckdb:")) {
      Sql.execute(
          duck,
          "COPY (FROM read_parquet('%s', hive_partitioning = false) OFFSET 1) TO '%s' (DICTIONARY_SIZE_LIMIT 0)"
              .formatted(file, shorter));
    }
    Files.move(shorter, file, StandardCopyOption.REPLACE_EXISTING);
    run("verify", options).failed(3);
  }
}
