package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Promises 1 and 2 on tables: nothing missed, nothing twice. */
class GuardTest extends DatabaseTest {
  private static final String TABLE =
      "CREATE TABLE t (id int PRIMARY KEY, v text, changed timestamptz DEFAULT now())";

  private List<String> history() throws SQLException {
    return files("SELECT _tidemark_run, id, v::VARCHAR FROM {t} ORDER BY ALL");
  }

  @Test
  void aLateCommitArrivesOnceHoweverManyRunsItOutlasts() throws Exception {
    sql(TABLE, "INSERT INTO t VALUES (1, 'a')");
    try (Connection slow = begin("SAVEPOINT s; INSERT INTO t VALUES (2, 'b'); RELEASE s")) {
      sql("INSERT INTO t VALUES (3, 'c')");
      extract(BY_CHANGED);
      assertThat(extract(BY_CHANGED).number("rowsStored")).isZero();
      slow.commit();
    }
    Result result = extract(BY_CHANGED);
    assertThat(history()).containsExactly("1|1|a", "1|3|c", "2|2|b");
    assertThat(result.number("guardOnlyRows")).isEqualTo(1);
    assertThat(extract(BY_CHANGED).number("rowsRead")).isZero();
  }

  @Test
  void aPreparedTransactionArrives() throws Exception {
    sql(
        TABLE,
        "BEGIN; INSERT INTO t VALUES (1, 'a'); PREPARE TRANSACTION 'guard'",
        "INSERT INTO t VALUES (2, 'b')");
    extract(BY_CHANGED);
    sql("COMMIT PREPARED 'guard'");
    extract(BY_CHANGED);
    assertThat(history()).containsExactly("1|2|b", "2|1|a");
  }

  @ParameterizedTest
  @CsvSource({
    "timestamp(0),2025-05-06 07:08:09",
    "date,2025-05-06",
    "timestamptz,2025-05-06 07:08:09Z",
    "bigint,77",
    "numeric(12),77"
  })
  void anEqualLastUpdatedValueArrives(String type, String stamp) throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v text, changed "
            + type
            + " NOT NULL DEFAULT '"
            + stamp
            + "')",
        "INSERT INTO t VALUES (1), (2)");
    assertThat(extract(BY_CHANGED).text("watermark")).startsWith(stamp.substring(0, 2));
    sql("INSERT INTO t VALUES (3)");
    extract(BY_CHANGED);
    extract(BY_CHANGED);
    assertThat(history()).containsExactly("1|1|null", "1|2|null", "2|3|null");
  }

  @Test
  void nullFutureInfiniteBackdatedAndForgottenLastUpdatedValuesArriveOnce() throws Exception {
    sql(
        TABLE,
        "INSERT INTO t VALUES (1, 'a', '2025-01-01Z'), (2, 'b', NULL), (3, 'c', '2999-01-01Z'), (4,"
            + " 'd', 'infinity')");
    assertThat(extract(BY_CHANGED).text("watermark")).isEqualTo("2025-01-01T00:00:00Z");
    sql(
        "INSERT INTO t VALUES (5, 'e', NULL), (6, 'f', '2001-01-01Z'), (7, 'g', '2025-02-01Z'), (8,"
            + " 'h', '-infinity')",
        "UPDATE t SET v = 'A' WHERE id = 1");
    Result second = extract(BY_CHANGED);
    extract(BY_CHANGED);
    assertThat(history())
        .containsExactly(
            "1|1|a", "1|2|b", "1|3|c", "1|4|d", "2|1|A", "2|5|e", "2|6|f", "2|7|g", "2|8|h");
    assertThat(second.number("guardOnlyRows")).isEqualTo(4);
    assertThat(second.text("watermark")).isEqualTo("2025-02-01T00:00:00Z");
  }

  @Test
  void rewritesAndNoOpUpdatesStoreNothing() throws Exception {
    sql(TABLE, "INSERT INTO t SELECT g, 'v' FROM generate_series(1, 500) g");
    extract(BY_CHANGED);
    for (String rewrite :
        List.of(
            "UPDATE t SET v = v",
            "VACUUM FULL t",
            "ALTER TABLE t ALTER v TYPE text USING v || ''",
            "VACUUM FREEZE t",
            "CREATE TABLE n (LIKE t INCLUDING ALL); INSERT INTO n TABLE t; DROP TABLE t; ALTER"
                + " TABLE n RENAME TO t")) {
      sql(rewrite);
      assertThat(extract(BY_CHANGED).number("rowsStored")).as(rewrite).isZero();
    }
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("500");
  }

  @Test
  void aValueThatReturnsIsANewVersion() throws Exception {
    sql(
        "CREATE TABLE t (id text PRIMARY KEY, v float8, changed date DEFAULT '2025-01-01')",
        "INSERT INTO t VALUES ('k', 0), ('other', 'NaN')");
    extract(BY_CHANGED);
    for (String value : List.of("'-0'", "0", "NULL", "0")) {
      sql("UPDATE t SET v = CASE id WHEN 'k' THEN " + value + "::float8 ELSE v END");
      extract(BY_CHANGED);
    }
    assertThat(history())
        .containsExactly("1|k|0.0", "1|other|nan", "2|k|-0.0", "3|k|0.0", "4|k|null", "5|k|0.0");
  }

  @Test
  void withoutAKeyEqualRowsAreCounted() throws Exception {
    sql(
        "CREATE TABLE t (v text, changed timestamptz)",
        "INSERT INTO t VALUES ('a', '2020-01-01Z'), ('a', '2020-01-01Z'), ('b', '2025-01-01Z'),"
            + " ('n', NULL)");
    extract(BY_CHANGED);
    sql("INSERT INTO t VALUES ('a', '2020-01-01Z'), ('b', '2025-01-01Z'), ('n', NULL)");
    assertThat(extract(BY_CHANGED).number("rowsStored")).isEqualTo(3);
    sql("UPDATE t SET v = v");
    assertThat(extract(BY_CHANGED).number("rowsStored")).isZero();
    assertThat(files("SELECT v, count(*) FROM {t} GROUP BY v ORDER BY v"))
        .containsExactly("a|3", "b|2", "n|2");
  }

  @Test
  void withoutAKeyManyBackdatedDuplicatesArrive() throws Exception {
    String rows = "INSERT INTO t SELECT 'v', date '2000-01-01' + g FROM generate_series(1, 1500) g";
    sql("CREATE TABLE t (v text, changed date)", rows);
    extract(BY_CHANGED);
    sql(rows);
    assertThat(extract(BY_CHANGED).number("rowsStored")).isEqualTo(1500);
  }

  @Test
  void betweenScansOnlyLastUpdatedValuesAreUsedAndTheNextScanCatchesUp() throws Exception {
    sql(TABLE, "INSERT INTO t VALUES (1, 'a')");
    extract(BY_CHANGED, "--guardEvery=24h");
    sql("INSERT INTO t VALUES (2, 'backdated', '2001-01-01Z'), (3, 'fresh', now())");
    assertThat(run("plan", BY_CHANGED, "--guardEvery=24h").succeeded().out())
        .doesNotContain("xmin");
    extract(BY_CHANGED, "--guardEvery=24h");
    Result scan = extract(BY_CHANGED, "--guardEvery=1ms");
    assertThat(history()).containsExactly("1|1|a", "2|3|fresh", "3|2|backdated");
    assertThat(scan.number("guardOnlyRows")).isEqualTo(1);
  }

  @Test
  void anAttachedPartitionIsReadWholeAndTheOthersAreNot() throws Exception {
    sql(
        TABLE + " PARTITION BY RANGE (id)",
        "CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (10)",
        "INSERT INTO t VALUES (1, 'a', '2020-01-01Z'), (2, 'b', now())",
        "CREATE TABLE t2 (changed timestamptz, v text, id int NOT NULL)",
        "INSERT INTO t2 VALUES ('2001-01-01Z', 'old', 11)");
    extract(BY_CHANGED);
    sql("ALTER TABLE t ATTACH PARTITION t2 FOR VALUES FROM (10) TO (20)");
    assertThat(extract(BY_CHANGED).number("rowsRead")).isEqualTo(1);
    assertThat(history()).containsExactly("1|1|a", "1|2|b", "2|11|old");
  }

  @Test
  void aRenamedEnumLabelIsReadAgainAndANewOneIsNot() throws Exception {
    sql(
        "CREATE TYPE mood AS ENUM ('ok', 'sad')",
        "CREATE TABLE t (id int PRIMARY KEY, v mood[], changed timestamptz DEFAULT now())",
        "INSERT INTO t VALUES (1, '{ok}'), (2, '{sad}')");
    extract(BY_CHANGED);
    sql("ALTER TYPE mood ADD VALUE 'glad'");
    assertThat(extract(BY_CHANGED).number("rowsRead")).isZero();
    sql("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'");
    assertThat(run("plan", BY_CHANGED).succeeded().out()).contains("every row: an enum label");
    extract(BY_CHANGED);
    assertThat(history()).containsExactly("1|1|[ok]", "1|2|[sad]", "3|2|[blue]");
  }

  @Test
  void aWiderFilterFetchesTheOlderRowsThatItTakesIn() throws Exception {
    sql(TABLE, "INSERT INTO t VALUES (1, 'a'), (2, 'b')");
    extract(BY_CHANGED, "--where=v = 'a'");
    assertThat(extract(BY_CHANGED, "--where=v <> 'z' -- all").text("message"))
        .contains("--where changed");
    assertThat(history()).containsExactly("1|1|a", "2|2|b");
  }

  @Test
  void aFilterOnAnotherTableIsFollowed() throws Exception {
    sql(
        TABLE,
        "CREATE TABLE wanted (id int)",
        "INSERT INTO t VALUES (1, 'a'), (2, 'b')",
        "INSERT INTO wanted VALUES (1)");
    extract(BY_CHANGED, "--where=id IN (SELECT id FROM wanted)");
    sql("INSERT INTO wanted VALUES (2)");
    extract(BY_CHANGED, "--where=id IN (SELECT id FROM wanted)");
    assertThat(history()).containsExactly("1|1|a", "2|2|b");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "changed > now() - interval '1 day'",
        "changed < CURRENT_DATE",
        "changed > 'yesterday'",
        "v = 'now' OR changed < 'now'",
        "changed < 'today'::text::date",
        "age(changed) < '1 day'"
      })
  void aFilterOnTheClockIsRefusedInAppendOnly(String where) throws Exception {
    sql(TABLE);
    run("extract", BY_CHANGED, "--where=" + where).failed(2, "depends on the clock");
    extract("--where=" + where);
  }

  @Test
  void textThatOnlyLooksLikeTheClockIsAllowed() throws Exception {
    sql(TABLE, "INSERT INTO t VALUES (1, 'today'), (2, 'now()'), (3, 'c')");
    extract(BY_CHANGED, "--where=v IN ('now()', ';') OR v = 'today'");
    assertThat(history()).containsExactly("1|1|today", "1|2|now()");
  }

  @Test
  void rowsBeforeTheFirstLastUpdatedStayOutUntilAFullLoadIsForced() throws Exception {
    sql(
        TABLE,
        "INSERT INTO t VALUES (1, 'old', '2020-01-01Z'), (2, 'edge', '2024-01-01Z'), (3, 'none',"
            + " NULL)");
    extract(BY_CHANGED, "--lastUpdated=2024-01-01");
    extract(BY_CHANGED);
    extract(BY_CHANGED, "--where=id > 0");
    assertThat(history()).containsExactly("1|2|edge", "1|3|none");
    Result forced = extract(BY_CHANGED, "--forceFullLoad");
    assertThat(forced.number("rowsRead")).isEqualTo(3);
    assertThat(history()).containsExactly("1|2|edge", "1|3|none", "3|1|old");
  }

  @Test
  void anEmptyTableHasASchemaAndItsFirstRowArrives() throws Exception {
    sql(TABLE);
    extract(BY_CHANGED);
    assertThat(files("SELECT column_name FROM (DESCRIBE FROM {t})"))
        .containsExactly(
            "id",
            "v",
            "changed",
            "system_timestamp_of_extraction",
            "rdbm_record_last_updated",
            "_tidemark_run");
    sql("INSERT INTO t VALUES (1, 'a')");
    extract(BY_CHANGED);
    extract(BY_CHANGED);
    assertThat(history()).containsExactly("2|1|a");
  }

  @Test
  void aRefreshedMaterializedViewStoresOnlyWhatDiffers() throws Exception {
    sql(
        TABLE.replace("t (", "base ("),
        "INSERT INTO base VALUES (1, 'a'), (2, 'b')",
        "CREATE MATERIALIZED VIEW t AS TABLE base",
        "CREATE UNIQUE INDEX ON t (id)");
    assertThat(run("plan", BY_CHANGED).succeeded().table().get("key").toString())
        .isEqualTo("[\"id\"]");
    extract(BY_CHANGED);
    sql("UPDATE base SET v = 'B' WHERE id = 2", "REFRESH MATERIALIZED VIEW t");
    extract(BY_CHANGED);
    assertThat(history()).containsExactly("1|1|a", "1|2|b", "2|2|B");
  }

  @Test
  void theAddedColumnsCarryTheClockAndTheLastUpdatedValue() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, changed date)",
        "INSERT INTO t VALUES (1, '2025-03-04'), (2, NULL)");
    String before = source("SELECT now()").get(0);
    extract(BY_CHANGED, "--columns=id");
    String after = source("SELECT now()").get(0);
    assertThat(
            files(
                "SELECT id, system_timestamp_of_extraction BETWEEN '%s' AND '%s', nullif(rdbm_record_last_updated, system_timestamp_of_extraction)::VARCHAR FROM {t} ORDER BY id"
                    .formatted(before, after)))
        .containsExactly("1|true|2025-03-04 00:00:00+00", "2|true|null");
  }

  /** Writers keep transactions open across runs, and set last-updated values wrongly. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void randomHistoriesLoseNothingAndRepeatNothing(int seed) throws Exception {
    Random random = new Random(seed);
    List<String> stamps = List.of("now()", "now()", "NULL", "'2001-01-01Z'", "'2999-01-01Z'");
    sql(TABLE);
    Connection[] writers = {begin("SELECT 1"), begin("SELECT 1"), begin("SELECT 1")};
    for (int step = 0; step < 150; step++) {
      int writer = random.nextInt(writers.length);
      Sql.execute(
          writers[writer],
          "INSERT INTO t VALUES (%d, '%d', %s) ON CONFLICT (id) DO UPDATE SET v = excluded.v%s"
              .formatted(
                  writer * 100 + random.nextInt(6),
                  random.nextInt(3),
                  stamps.get(random.nextInt(stamps.size())),
                  random.nextBoolean() ? ", changed = excluded.changed" : ""));
      if (random.nextInt(5) == 0) {
        writers[writer].commit();
      }
      if (step % 15 == 14) {
        extract(BY_CHANGED);
        assertThat(
                files(
                    "SELECT id, v, epoch_us(changed) FROM {t} QUALIFY row_number() OVER (PARTITION"
                        + " BY id ORDER BY _tidemark_run DESC) = 1 ORDER BY id"))
            .isEqualTo(
                source(
                    "SELECT id, v, (extract(epoch FROM changed) * 1e6)::int8 FROM t ORDER BY id"));
      }
    }
    for (Connection writer : writers) {
      writer.close();
    }
    assertThat(
            files(
                "SELECT id FROM {t} QUALIFY (v, changed) IS NOT DISTINCT FROM lag((v, changed))"
                    + " OVER (PARTITION BY id ORDER BY _tidemark_run)"))
        .isEmpty();
  }
}
