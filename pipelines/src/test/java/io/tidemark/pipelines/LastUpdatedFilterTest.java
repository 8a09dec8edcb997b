package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Promises 1 and 2 where there is no guard: views, and guardEvery=never. */
class LastUpdatedFilterTest extends DatabaseTest {
  private static final String[] VIEW = {"--tables=v", "--primaryKeys=id", BY_CHANGED};

  private void createView(String cursorColumn) throws SQLException {
    sql(
        "CREATE SEQUENCE counter",
        "CREATE TABLE t (id int PRIMARY KEY, changed " + cursorColumn + ")",
        "CREATE VIEW v AS TABLE t");
  }

  private List<String> history(String table) throws SQLException {
    return files("SELECT _tidemark_run, id FROM {" + table + "} ORDER BY ALL");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "timestamptz DEFAULT now()",
        "timestamp(0) DEFAULT timezone('Etc/GMT+11', now())",
        "bigint DEFAULT nextval('counter')"
      })
  void aLateCommitArrives(String cursorColumn) throws Exception {
    createView(cursorColumn);
    sql("INSERT INTO t VALUES (1)");
    extract(VIEW);
    try (Connection slow = begin("INSERT INTO t VALUES (2)")) {
      sql("INSERT INTO t VALUES (3)");
      extract(VIEW);
      extract(VIEW);
      slow.commit();
    }
    extract(VIEW);
    extract(VIEW);
    assertThat(history("v")).containsExactly("1|1", "2|3", "3|2");
  }

  @Test
  void aTransactionThatIsPreparedBetweenRunsStillHoldsTheFilterBack() throws Exception {
    createView("bigint DEFAULT nextval('counter')");
    try (Connection slow = begin("INSERT INTO t VALUES (1)")) {
      sql("INSERT INTO t VALUES (2)");
      extract(VIEW);
      Sql.execute(slow, "PREPARE TRANSACTION 'stamps'");
    }
    extract(VIEW);
    sql("COMMIT PREPARED 'stamps'");
    extract(VIEW);
    assertThat(history("v")).containsExactly("1|2", "2|1");
  }

  @Test
  void onAQuietServerTheSecondRunReadsOnlyFromTheNewestLastUpdatedValue() throws Exception {
    createView("timestamptz");
    sql(
        "INSERT INTO t SELECT g, timestamptz '2025-01-01Z' + g * interval '1 minute' FROM"
            + " generate_series(1, 100) g",
        "INSERT INTO t VALUES (101, '2999-01-01Z'), (102, NULL)");
    extract(BY_CHANGED, "--guardEvery=never");
    sql("INSERT INTO t VALUES (103, '2025-01-01 01:40Z'), (104, NULL), (105, '2025-06-01Z')");
    Result second = extract(BY_CHANGED, "--guardEvery=never");
    assertThat(second.number("rowsRead")).isEqualTo(6);
    assertThat(files("SELECT id FROM {t} WHERE _tidemark_run = 2 ORDER BY id"))
        .containsExactly("103", "104", "105");
  }

  @Test
  void aFutureLastUpdatedValueInAnUnknownZoneDoesNotHideLaterRows() throws Exception {
    createView("timestamp DEFAULT timezone('America/Los_Angeles', now())");
    sql("INSERT INTO t VALUES (1, now() AT TIME ZONE 'America/Los_Angeles' + interval '3 hours')");
    extract(VIEW);
    sql("INSERT INTO t VALUES (2)");
    extract(VIEW);
    assertThat(history("v")).containsExactly("1|1", "2|2");
  }

  @Test
  void theOffsetLooksBackAndStoresNothingTwice() throws Exception {
    createView("timestamptz");
    sql("INSERT INTO t VALUES (1, '2025-01-01 12:00Z'), (2, '2025-01-01 11:45Z')");
    extract(VIEW);
    sql("INSERT INTO t VALUES (3, '2025-01-01 11:30Z')");
    extract("--tables=v", "--primaryKeys=id", BY_CHANGED, "--lastUpdatedOffset=30m");
    assertThat(history("v")).containsExactly("1|1", "1|2", "2|3");
  }

  @Test
  void aCounterThatStartsOverIsNoticed() throws Exception {
    createView("bigint");
    sql("INSERT INTO t VALUES (1, 500)");
    extract(VIEW);
    sql("TRUNCATE t", "INSERT INTO t VALUES (2, 1)");
    assertThat(extract(VIEW).text("message")).contains("went backwards");
    assertThat(history("v")).containsExactly("1|1", "2|2");
  }

  @Test
  void aRedefinedViewIsReadAgain() throws Exception {
    createView("bigint");
    sql(
        "INSERT INTO t VALUES (1, 1), (2, 2)",
        "CREATE OR REPLACE VIEW v AS SELECT * FROM t WHERE id > 1");
    extract(VIEW);
    sql("CREATE OR REPLACE VIEW v AS TABLE t");
    extract(VIEW);
    assertThat(history("v")).containsExactly("1|2", "2|1");
  }

  @Test
  void turningTheGuardOffLosesNoOpenTransaction() throws Exception {
    createView("timestamptz DEFAULT now()");
    try (Connection slow = begin("INSERT INTO t VALUES (1)")) {
      sql("INSERT INTO t VALUES (2)");
      extract(BY_CHANGED);
      slow.commit();
    }
    extract(BY_CHANGED, "--guardEvery=never");
    assertThat(history("t")).containsExactly("1|2", "2|1");
  }

  @Test
  void aDeclaredKeyThatRepeatsFailsTheTable() throws Exception {
    sql("CREATE VIEW v AS SELECT 7 AS id, g AS changed FROM generate_series(1, 2) g");
    run("extract", VIEW).failed(1, "public.v", "not unique", "id=7");
    assertThat(output.resolve("v")).doesNotExist();
  }

  @Test
  void writesThatCannotBeSeenNeedAnOffset() throws Exception {
    sql(
        "CREATE MATERIALIZED VIEW m AS SELECT 1 AS id, now() AS changed",
        "CREATE VIEW v AS TABLE m");
    run("extract", VIEW).failed(1, "--lastUpdatedOffset");
    extract("--tables=v", BY_CHANGED, "--lastUpdatedOffset=1d");
  }

  @Test
  void aGrantOnSomeColumnsRulesOutTheGuardSoValuesAreCompared() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, secret text, changed timestamptz)",
        "INSERT INTO t VALUES (1, 's', now())",
        "GRANT SELECT (id, changed) ON t TO limited");
    run("extract", "--username=limited", BY_CHANGED)
        .failed(1, "permission denied for secret", "--excludeColumns");
    String[] options = {"--username=limited", BY_CHANGED, "--excludeColumns=secret"};
    extract(options);
    sql("INSERT INTO t VALUES (2, 'backdated', '2001-01-01Z')");
    extract(options);
    assertThat(history("t")).containsExactly("1|1", "2|2");
  }

  @Test
  void aMaterializedViewWithoutTheGuardNeedsAnOffset() throws Exception {
    sql("CREATE MATERIALIZED VIEW t AS SELECT 1 AS id, now() AS changed");
    run("extract", BY_CHANGED, "--guardEvery=never").failed(1, "--lastUpdatedOffset");
  }

  @Test
  void lookingBackStopsAtTheFirstLastUpdated() throws Exception {
    createView("bigint");
    sql("INSERT INTO t VALUES (1, 9), (2, 10)");
    for (String table : List.of("t", "v")) {
      extract("--tables=" + table, BY_CHANGED, "--lastUpdated=10");
      extract("--tables=" + table, BY_CHANGED, "--lastUpdatedOffset=5");
      assertThat(history(table)).containsExactly("1|2");
    }
  }
}
