package io.tidemark.pipelines;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What every dialect must do, in SQL that all of them take. */
abstract class DialectContract extends DatabaseTest {
  static final String ROWS = "SELECT id, v FROM %s ORDER BY id";

  /** Whether late commits are seen, so that no offset has to be stated. */
  boolean seesTransactions() {
    return false;
  }

  String timestamp() {
    return "timestamp";
  }

  String[] table(String... given) {
    return with(given, "--targetNames=t:t");
  }

  String[] query(String text, String... given) {
    return with(given, "--query=" + text, "--targetName=t", "--tables=");
  }

  private String[] incremental(String... given) {
    return with(
        given, BY_CHANGED, seesTransactions() ? "--lastUpdatedOffset=" : "--lastUpdatedOffset=1s");
  }

  void insert(String table, int count, IntFunction<String> values) throws SQLException {
    sql(
        IntStream.rangeClosed(1, count)
            .mapToObj(values)
            .collect(joining("), (", "INSERT INTO " + table + " VALUES (", ")")));
  }

  void createTable() throws SQLException {
    sql(
        "CREATE TABLE t (id int NOT NULL PRIMARY KEY, v varchar(20), bucket int, changed "
            + timestamp()
            + " NULL)");
    insert(
        "t",
        60,
        i -> "%s, 'v%s', %s, '2025-05-06 07:08:09'".formatted(i, i, i % 10 == 0 ? "NULL" : i % 7));
  }

  void assertEqualToSource() throws SQLException {
    assertThat(files(ROWS.formatted("{t}"))).isEqualTo(source(ROWS.formatted("t")));
  }

  @Test
  void readRowsGivesEachRowOnceInRanges() throws Exception {
    createTable();

    assertThat(LibraryTest.readRows(6, options("--columns=id,v", "--maxRowsPerPartition=10")))
        .containsExactlyInAnyOrderElementsOf(source(ROWS.formatted("t")));
  }

  @Test
  void compositeKeysAreSplitWithinTheCeiling() throws Exception {
    sql(
        "CREATE TABLE t (region varchar(9) NOT NULL, stamp "
            + timestamp()
            + " NOT NULL, id bigint NOT NULL, v int, PRIMARY KEY (region, stamp, id))");
    insert(
        "t",
        90,
        i ->
            "'%s', '2025-01-0%s 10:00:00', %s, %s"
                .formatted(
                    List.of("a", "it''s", "Z", "ä").get(i % 4),
                    1 + i % 3,
                    i * 100_000_000_000L - 4_000_000_000_000L,
                    i));

    assertThat(extract(table("--maxRowsPerPartition=7")).number("ranges")).isEqualTo(13);

    assertEqualToSource();
    assertThat(fileSizes("t")).allMatch(rows -> rows <= 7);
  }

  @Test
  void ordinaryValuesArriveAsTheyAre() throws Exception {
    sql(
        "CREATE TABLE t (id int NOT NULL PRIMARY KEY, s varchar(20), n bigint, d decimal(12,3), f"
            + " double precision, ts "
            + timestamp()
            + " NULL)",
        "INSERT INTO t VALUES (1, 'größe 😀', -9223372036854775807, -6.125, 0.1, '1969-12-31"
            + " 00:10:00.5'), (2, NULL, NULL, NULL, NULL, NULL), (3, 'NULL', 0, 0, 0, '2025-08-09"
            + " 17:45:00.000123')");

    extract(table());

    assertThat(files("SELECT id, s, n, d, f, ts::VARCHAR FROM {t} ORDER BY id"))
        .containsExactly(
            "1|größe 😀|-9223372036854775807|-6.125|0.1|1969-12-31 00:10:00.5",
            "2|null|null|null|null|null",
            "3|NULL|0|0.000|0.0|2025-08-09 17:45:00.000123");
    run("verify", table()).succeeded();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void equalAndNullLastUpdatedValuesArriveOnce(boolean byQuery) throws Exception {
    createTable();
    String[] options =
        incremental(byQuery ? query("SELECT * FROM t", "--primaryKeys=id") : table());
    extract(options);
    sql(
        "INSERT INTO t VALUES (61, 'equal', 1, '2025-05-06 07:08:09'), (62, 'none', 1, NULL), (63,"
            + " 'later', 1, '2025-06-01 00:00:00')");

    assertThat(extract(options).number("rowsStored")).isEqualTo(3);

    Result quiet = extract(options);
    assertThat(quiet.number("rowsRead")).isLessThanOrEqualTo(2);
    assertThat(quiet.number("rowsStored")).isZero();
    assertThat(quiet.text("watermark")).startsWith("2025-06-01T00:00:00");
    assertEqualToSource();
  }

  @Test
  void aLateCommitArrivesOrAnOffsetIsAskedFor() throws Exception {
    createTable();
    if (!seesTransactions()) {
      run("extract", table(BY_CHANGED)).failed(1, "--lastUpdatedOffset");
      return;
    }
    String[] options = table(BY_CHANGED, "--guardEvery=never");
    extract(options);
    try (Connection slow = begin("INSERT INTO t VALUES (61, 'late', 1, '2025-06-01 00:00:00')")) {
      sql("INSERT INTO t VALUES (62, 'quick', 1, '2025-07-01 00:00:00')");
      extract(options);
      extract(options);
      slow.commit();
    }
    extract(options);
    assertEqualToSource();
    assertThat(extract(options).number("rowsRead")).isOne();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aMergeFollowsDeletesAndFindsABackdatedInsert(boolean byQuery) throws Exception {
    createTable();
    sql("INSERT INTO t VALUES (-5, 'newest', 1, '2025-06-01 00:00:00')");
    String[] options =
        incremental(
            byQuery
                ? query("SELECT * FROM t", "--primaryKeys=id", "--writeMode=merge")
                : table("--writeMode=merge"));
    extract(options);
    sql(
        "DELETE FROM t WHERE id IN (1, 60)",
        "UPDATE t SET v = 'new', changed = '2025-07-01 00:00:00' WHERE id = 2",
        "INSERT INTO t VALUES (61, 'backdated', 1, '2020-01-01 00:00:00')");

    Result result = extract(options);

    assertThat(List.of(result.number("rowsStored"), result.number("rowsDeleted")))
        .containsExactly(2L, 2L);
    assertEqualToSource();
  }

  @Test
  void aViewGivesItsUnmatchedRowsAndThoseOfANewDefinition() throws Exception {
    createTable();

    String view =
        "CREATE VIEW w AS SELECT t.id, t.v, s.changed FROM t LEFT JOIN s ON s.id = t.id WHERE t.id"
            + " <> ";
    sql(
        "CREATE TABLE s (id int NOT NULL PRIMARY KEY, changed " + timestamp() + " NOT NULL)",
        "INSERT INTO s VALUES (1, '2020-01-01 00:00:00'), (2, '2025-01-01 00:00:00')",
        view + 1);
    String[] options = incremental("--tables=w", "--targetNames=w:t", "--primaryKeys=id");
    extract(options);
    sql("INSERT INTO t (id) VALUES (61)");
    assertThat(extract(options).number("rowsStored")).isOne();
    sql("DROP VIEW w", view + 0);
    extract(options);
    assertEqualToSource();
  }

  @Test
  void aDroppedColumnIsNotTakenForARenamedOne() throws Exception {
    createTable();
    extract(incremental(table()));
    sql("ALTER TABLE t DROP COLUMN v");

    extract(incremental(table()));

    assertThat(files("SELECT count(v), max(bucket), count(*) FROM {t}")).containsExactly("60|6|60");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "(select * from t where v <> ';') x",
        "\uFEFF/* it's all */ SELECT * FROM t ; -- done",
        "(SELECT * FROM t -- note\n) AS x;",
        "select * from t where $CONDITIONS",
        "SELECT * FROM t WHERE v <> '?' ORDER BY v"
      })
  void aQueryIsTakenAsItIsPasted(String text) throws Exception {
    createTable();

    assertThat(extract(query(text, "--numMappers=3")).number("ranges")).isGreaterThanOrEqualTo(3);

    assertEqualToSource();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      quoteCharacter = '"',
      value = {
        "bucket ~ ",
        "v ~ ",
        "changed ~ ",
        "id ~ SELECT 20 AS LOWERBOUND, 40 AS UPPERBOUND",
        "id ~ SELECT 1000 AS upperbound, 900 AS lowerbound",
        "id ~ SELECT 40, 20",
        "bucket ~ SELECT MIN(id), MAX(id) FROM t WHERE id < 0",
        "changed ~ SELECT '2025-01-01', '2026-01-01'"
      })
  void boundsShapeRangesAndNeverFilter(String column, String bounds) throws Exception {
    createTable();

    Result result =
        extract(
            query(
                "SELECT * FROM t",
                "--splitByColumn=" + column,
                "--numMappers=4",
                "--boundQuery=" + requireNonNullElse(bounds, ""),
                "--countQuery=SELECT 1"));

    assertThat(result.number("ranges")).isBetween(2L, 5L);
    assertEqualToSource();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT t.*, ROW_NUMBER() OVER () AS rn FROM t",
        "(SELECT * FROM (SELECT t.*, row_number() over() rn FROM t) a) b",
        "SELECT id, v, ROW_NUMBER() OVER (ORDER BY bucket) AS rn FROM t"
      })
  void splittingOnARowNumberLosesNoRow(String text) throws Exception {
    createTable();

    extract(query(text, "--splitByColumn=rn", "--numMappers=4", "--boundQuery=SELECT 1, 60"));

    assertEqualToSource();
    assertThat(files("SELECT min(rn::INT), max(rn::INT), count(DISTINCT rn) FROM {t}"))
        .containsExactly("1|60|60");
  }

  @Test
  void aRowNumberThatIsNotCopiedGivesWayToTheKey() throws Exception {
    createTable();

    assertThat(
            extract(
                    query(
                        "SELECT ROW_NUMBER() OVER () rn, t.* FROM t",
                        "--splitByColumn=rn",
                        "--numMappers=4",
                        "--excludeColumns=rn"))
                .number("ranges"))
        .isGreaterThanOrEqualTo(4);

    assertEqualToSource();
  }

  @Test
  void extraColumnsAndAConditionApply() throws Exception {
    createTable();

    extract(
        table("--extraColumns=upper(v) AS loud, coalesce(bucket, -1) as known", "--where=id > 58"));

    assertThat(files("SELECT id, loud, known FROM {t} ORDER BY id"))
        .containsExactly("59|V59|3", "60|V60|-1");
  }

  @Test
  void badSqlShowsTheDatabasesMessageAndAWriteIsRefused() throws Exception {
    createTable();

    assertThat(
            run("extract", query("SELECT missing FROM t"))
                .failed(2, "--query does not work", "The query: SELECT missing FROM t")
                .err())
        .containsPattern("(?i)work: .*missing.* The query");
    for (String write :
        List.of(
            "DELETE FROM t",
            "SELECT 1; DELETE FROM t",
            "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
            "SELECT * FROM OLD TABLE (DELETE FROM t)",
            "SELECT * FROM t FOR UPDATE")) {
      run("extract", query(write)).failed(2, "--query must be");
    }
    run("extract", query("SELECT * FROM t", "--splitByColumn=di")).failed(2, "no column di");
    run("extract", table("--where=missing = 1")).failed(2, "--where does not work");
    run("extract", "--tables=tt").failed(2, "no table or view tt");

    assertThat(source("SELECT count(*) FROM t")).containsExactly("60");
    assertThat(output).doesNotExist();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        BY_CHANGED,
        "--where=bucket > 0",
        "--extraColumns=bucket + 1 AS more",
        "--columnTypes=changed:timestamptz"
      })
  void aTableThatAPatternMatchedFailsAloneIfAnOptionDoesNotFitIt(String option) throws Exception {
    createTable();
    sql("CREATE TABLE t_odd (id int NOT NULL PRIMARY KEY, changed varchar(9))");
    Result result =
        run("extract", table(option, "--tables=t*", "--writeMode=merge"))
            .failed(1, option.substring(0, option.indexOf('=')));
    assertThat(result.report().findValuesAsText("status")).containsExactly("committed", "failed");
    run("extract", option, "--tables=t_*").failed(2);
  }

  @Test
  void aMergeByLastUpdatedValuesFetchesOnlyAboutTheRowsThatItLacks() throws Exception {
    sql(
        "CREATE TABLE t (region varchar(9) NOT NULL, id int NOT NULL, v int, changed int, PRIMARY"
            + " KEY (region, id))");
    insert("t", 900, i -> "'it''s', %s, 1, %s".formatted(i, i));
    String[] options =
        table("--writeMode=merge", BY_CHANGED, "--guardEvery=never", "--lastUpdatedOffset=1");
    extract(options);
    sql("INSERT INTO t VALUES ('it''s', 0, 2, 0)");
    Result result = extract(options);
    assertThat(result.number("rowsStored")).isOne();
    assertThat(result.number("rowsRead")).isLessThan(300);
    assertEqualToSource();
  }
}
