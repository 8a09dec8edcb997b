package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testkit.Folders;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** verify compares values, and tells what is wrong from what has only changed. */
@OnDirectRunner
class VerifyTest extends DatabaseTest {

  private void createTable(String key) throws SQLException {
    sql(
        "CREATE TABLE t (id int "
            + key
            + ", v text, f float8, changed timestamptz DEFAULT '2025-01-01Z')",
        "INSERT INTO t SELECT g, 'a', 0 FROM generate_series(1, 300) g");
  }

  /** Replaces the first file with what a query makes of it. */
  private void tamper(String query) throws Exception {
    Path file = Folders.parquetFiles(output.resolve("t")).get(0);
    Path copy = temp.resolve("tampered.parquet");
    try (Connection duck = DriverManager.getConnection("jdbc:duckdb:")) {
      Sql.execute(
          duck,
          "CREATE VIEW f AS FROM read_parquet('%s', hive_partitioning = false); COPY (%s) TO '%s' (DICTIONARY_SIZE_LIMIT 0)"
              .formatted(file, query, copy));
    }
    Files.move(copy, file, StandardCopyOption.REPLACE_EXISTING);
  }

  @ParameterizedTest
  @CsvSource({
    "append,PRIMARY KEY",
    "overwrite,PRIMARY KEY",
    "merge,PRIMARY KEY",
    "append,NOT NULL",
    "overwrite,NOT NULL"
  })
  void changesSinceTheLastRunAreCountedAndPass(String mode, String key) throws Exception {
    createTable(key);
    String[] options = {BY_CHANGED, "--writeMode=" + mode, "--maxRowsPerPartition=100"};
    extract(options);
    List<Path> before = Folders.tree(output);
    assertThat(run("verify", options).succeeded().out())
        .containsPattern("public.t +ok +300 +0 +0 +0");
    sql(
        "UPDATE t SET v = 'b' WHERE id = 1",
        "DELETE FROM t WHERE id = 2",
        "INSERT INTO t VALUES (301)",
        "UPDATE t SET v = v WHERE id = 3");
    Result result = run("verify", options).succeeded();
    assertThat(result.number("changedSince")).isEqualTo(2);
    assertThat(result.number("deleted")).isEqualTo(key.equals("NOT NULL") ? 2 : 1);
    assertThat(result.out()).containsPattern("deleted at the source: .*id=2");
    assertThat(Folders.tree(output)).isEqualTo(before);

    extract(options);
    assertThat(run("verify", options).succeeded().number("changedSince")).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"append", "overwrite", "merge"})
  void missingExtraDifferentAndRepeatedKeysAreNamed(String mode) throws Exception {
    createTable("PRIMARY KEY");
    extract(BY_CHANGED, "--writeMode=" + mode, "--maxRowsPerPartition=100");
    tamper(
        "SELECT * REPLACE (CASE id WHEN 5 THEN 999 ELSE id END AS id, CASE id WHEN 6 THEN NULL ELSE"
            + " v END AS v, CASE id WHEN 7 THEN '-0'::DOUBLE ELSE f END AS f) FROM f UNION ALL FROM"
            + " f WHERE id = 8");
    sql("UPDATE t SET v = 'b' WHERE id = 200");
    Result result = run("verify", BY_CHANGED).failed(3);
    assertThat(result.out())
        .contains(
            "1 missing: id=5",
            "1 extra: id=999",
            "2 different: id=6 (v); id=7 (f)",
            "1 repeated: id=8",
            "missing or altered: part-00000001-");
    assertThat(result.number("changedSince")).isEqualTo(1);
  }

  @Test
  void aRowThatTheLastUpdatedFilterLostIsFound() throws Exception {
    createTable("PRIMARY KEY");
    sql("INSERT INTO t VALUES (301, 'a', 0, '2025-06-01Z')");
    extract(BY_CHANGED, "--guardEvery=never");
    sql(
        "UPDATE t SET v = 'forgotten' WHERE id = 9",
        "UPDATE t SET v = 'stamped', changed = now() WHERE id = 10");
    Result result = run("verify", BY_CHANGED, "--guardEvery=never").failed(3);
    assertThat(result.out()).contains("1 different: id=9 (v)");
    assertThat(result.number("changedSince")).isEqualTo(1);
  }

  @Test
  void withoutAKeyALostDuplicateIsFound() throws Exception {
    sql("CREATE TABLE t AS SELECT 'same' AS v FROM generate_series(1, 3)");
    extract();
    tamper("FROM f LIMIT 2");
    assertThat(run("verify").failed(3).out()).contains("1 missing: v=same");
  }

  @Test
  void whereChangesCannotBeToldItSaysSo() throws Exception {
    createTable("PRIMARY KEY");
    sql("CREATE VIEW v AS TABLE t");
    run("verify", "--tables=v").failed(1, "No run has stored it");
    extract("--tables=v", "--primaryKeys=id");
    run("verify", "--tables=v", "--primaryKeys=id").succeeded();
    sql("UPDATE t SET v = 'b' WHERE id = 1");
    assertThat(run("verify", "--tables=v", "--primaryKeys=id").failed(3).out())
        .contains("id=1 (v)", "may also be changes since the last run");
  }

  @Test
  void aDeleteThatItsSessionHasNotReportedYetIsNotTakenForAMissedOne() throws Exception {
    createTable("PRIMARY KEY");
    extract("--writeMode=merge");
    try (Connection busy = begin("DELETE FROM t WHERE id = 5; COMMIT AND CHAIN")) {
      assertThat(run("verify", "--writeMode=merge").succeeded().number("deleted")).isOne();
      busy.rollback();
    }
  }

  @Test
  void aDeletedFileIsFoundAndNoCopyIsLeftBehind() throws Exception {
    createTable("PRIMARY KEY");
    extract();
    Files.delete(Folders.parquetFiles(output).get(0));
    Path scratch = temp.resolve("scratch");
    assertThat(run("verify", "--tempLocation=" + scratch).failed(3).out()).contains("300 missing");
    assertThat(scratch).isEmptyDirectory();
  }

  @ParameterizedTest
  @ValueSource(strings = {"SELECT 1", "INSERT INTO t VALUES (301); DELETE FROM t WHERE id = 5"})
  void anExtraKeyInACommittedFileIsWrongIfNoDeleteSinceExplainsIt(String activity)
      throws Exception {
    createTable("PRIMARY KEY");
    long bytes = extract("--writeMode=merge").number("bytes");
    tamper("FROM f UNION ALL SELECT * REPLACE (999 AS id) FROM f WHERE id = 1");
    Path entry = output.resolve("_tidemark/tables/t/log/000000000001.json");
    Files.writeString(
        entry,
        Files.readString(entry)
            .replace(
                "\"bytes\" : " + bytes,
                "\"bytes\" : " + Files.size(Folders.parquetFiles(output).get(0))));
    sql(activity);
    assertThat(run("verify", "--writeMode=merge").failed(3).out())
        .containsPattern(" extra: .*id=999")
        .doesNotContain("altered");
  }

  @Test
  void rowsThatNoRangeFindsAreCounted() throws Exception {
    createTable("PRIMARY KEY");
    String index = "UPDATE pg_index SET indisready = %s WHERE indrelid = 't'::regclass";
    sql(index.formatted(false), "INSERT INTO t VALUES (301), (302)", index.formatted(true));
    assertThat(extract("--maxRowsPerPartition=100").number("rowsStored")).isEqualTo(300);
    assertThat(run("verify", "--maxRowsPerPartition=100").failed(3).out())
        .contains("2 miscounted: count(*) gives 302", "gives 300");
  }
}
