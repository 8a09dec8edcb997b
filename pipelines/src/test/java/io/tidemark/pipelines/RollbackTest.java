package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testkit.Folders;
import io.tidemark.testkit.Lake;
import io.tidemark.testkit.google.BigQuery;
import io.tidemark.testkit.google.GoogleStandIn;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** {@code rollback} and {@code reset}. */
class RollbackTest extends DatabaseTest {
  private static final String ALL = "SELECT * FROM {t} ORDER BY ALL";
  private static final String MERGE = "--writeMode=merge";

  @BeforeEach
  void createTable() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v text, changed int)",
        "INSERT INTO t SELECT g, 'a', 1 FROM generate_series(1, 300) g");
  }

  private void assertMirrorsSource() throws Exception {
    assertThat(files("SELECT id, v FROM {t} ORDER BY id"))
        .isEqualTo(source("SELECT id, v FROM t ORDER BY id"));
  }

  @ParameterizedTest
  @EnumSource
  void aMergeIsUndoneAndTheNextRunFindsItsChangesAgain(Lake.Kind kind) throws Exception {
    lake = Lake.on(kind, temp);
    extract(MERGE, "--maxRowsPerPartition=100");
    List<String> before = files(ALL);
    sql("DELETE FROM t WHERE id = 5", "UPDATE t SET v = 'b' WHERE id = 250");
    extract(MERGE);
    List<String> after = files(ALL);

    assertThat(onOutput("rollback", "--tables=t").succeeded().out())
        .contains("restored run 1, 300 rows");
    assertThat(files(ALL)).isEqualTo(before);
    onOutput("rollback", "--tables=public.t").succeeded();
    assertThat(files(ALL)).as("a rollback is undone like any commit").isEqualTo(after);
    onOutput("rollback", "--tables=t").succeeded();

    Result next = extract(MERGE);
    assertThat(List.of(next.number("rowsRead"), next.number("rowsDeleted"))).containsOnly(1L);
    assertMirrorsSource();
  }

  @Test
  void aHistoryGoesBackAcrossAppendsDriftAndCompaction() throws Exception {
    extract(BY_CHANGED);
    List<String> first = files(ALL);
    for (int stamp = 2; stamp <= 3; stamp++) {
      sql("UPDATE t SET v = 'b', changed = %s WHERE id = 1".formatted(stamp));
      extract(BY_CHANGED);
    }
    onOutput("compact").succeeded();
    assertThat(onOutput("rollback", "--tables=t", "--toRun=1").succeeded().text("watermark"))
        .isEqualTo("1");
    assertThat(files(ALL)).isEqualTo(first);
    assertThat(onOutput("status").succeeded().out())
        .containsPattern("5 +\\S+ +public.t +committed .* restored run 1");

    sql("ALTER TABLE t ADD added int DEFAULT 7");
    extract(BY_CHANGED);
    onOutput("rollback", "--tables=t").succeeded();
    assertThat(files(ALL)).isEqualTo(first);
    extract(BY_CHANGED);
    run("verify", BY_CHANGED).succeeded();
  }

  @Test
  void whatCannotBeUndoneIsRefusedAndNothingChanges() throws Exception {
    for (int id = 1; id <= 3; id++) {
      sql("DELETE FROM t WHERE id = " + id);
      extract(MERGE);
    }
    List<Path> before = Folders.tree(output);
    onOutput("rollback", "--tables=t", "--toRun=1").failed(1, "run 1 are no longer in the trash");
    onOutput("rollback", "--tables=t", "--toRun=3").failed(1, "from 0 to 2");
    onOutput("rollback", "--tables=u").failed(2, "matches u");
    onOutput("rollback").failed(2, "--tables is missing");
    onOutput("reset").failed(2, "--tables is missing");
    assertThat(Folders.tree(output)).isEqualTo(before);
  }

  @ParameterizedTest
  @EnumSource
  void aResetTableIsGoneUntilItIsRestoredOrLoadedAnew(Lake.Kind kind) throws Exception {
    lake = Lake.on(kind, temp);
    extract(BY_CHANGED, "--maxRowsPerPartition=100");
    List<String> before = files(ALL);
    run("extract").failed(1);
    onOutput("reset", "--tables=t").succeeded();
    assertThat(lake.files().resolve("t")).doesNotExist();
    onOutput("status").failed(1, "No run has written");

    onOutput("rollback", "--tables=t").succeeded();
    assertThat(files(ALL)).isEqualTo(before);
    assertThat(extract(BY_CHANGED).number("rowsRead")).isZero();

    onOutput("reset", "--tables=*").succeeded();
    sql("ALTER TABLE t ALTER v TYPE int USING 3");
    assertThat(extract(MERGE).text("message")).contains("first run");
    assertMirrorsSource();
  }

  @Test
  void theTrashOfAResetTableIsEmptiedByRunsOfOtherTables() throws Exception {
    extract();
    onOutput("rollback", "--tables=t").succeeded();
    Path trash = output.resolve("_tidemark/tables/t/trash");
    extract("--targetNames=t:other");
    Files.move(Folders.parquetFiles(trash).get(0).getParent(), trash.resolve("1000-2"));
    extract("--targetNames=t:other");
    assertThat(trash).isEmptyDirectory();
  }

  @Test
  void aTableInFormatOneIsRestoredInTheCurrentFormat() throws Exception {
    Folders.copy(Path.of("src/test/resources/format-1/lake"), output);
    onOutput("rollback", "--tables=history").succeeded();
    assertThat(
            files(
                "SELECT id, price, _tidemark_run, filename LIKE '%=%' FROM {history} ORDER BY id"))
        .containsExactly("1|1.50|1|false", "2|null|1|false");
  }

  @Test
  void inBigQueryResetStartsOverAndRollbackNamesTimeTravel() throws Exception {
    BigQuery service = GoogleStandIn.shared().bigQuery;
    String dataset = service.newDataset();
    lake = Lake.inBigQuery(dataset, temp);
    extract(BY_CHANGED);
    onOutput("rollback", "--tables=t").failed(1, "FOR SYSTEM_TIME AS OF", "_tidemark_state_t");
    assertThat(onOutput("reset", "--tables=t").succeeded().out()).contains("bq cp");
    assertThat(service.tableNames(dataset)).doesNotContain("t", "_tidemark_state_t");
    assertThat(extract(MERGE).text("message")).contains("first run");
    assertMirrorsSource();
  }
}
