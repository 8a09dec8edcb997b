package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Promise 9: a wrong database, a mistyped filter or a forgotten option destroys no stored row. */
class SlipTest extends DatabaseTest {
  static final String MERGE = "--writeMode=merge";
  private static final String TABLE =
      "CREATE TABLE t (id int PRIMARY KEY, region text, changed int)";

  @BeforeEach
  void createTable() throws Exception {
    sql(
        TABLE,
        "INSERT INTO t SELECT g, CASE WHEN g <= 60 THEN 'EU' ELSE 'US' END, 1 FROM"
            + " generate_series(1, 100) g");
  }

  private void assertStored(int rows) throws Exception {
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly(Integer.toString(rows));
  }

  @ParameterizedTest
  @CsvSource({"merge,1", "overwrite,1", "append,101"})
  void anotherDatabaseIsRefused(String mode, int rowsAfter) throws Exception {
    extract(BY_CHANGED, "--writeMode=" + mode);
    database += "_staging";
    server.execute("postgres", "CREATE DATABASE " + database);
    sql(TABLE, "INSERT INTO t VALUES (1, 'test', 1)");
    for (String command : List.of("plan", "extract")) {
      run(command, BY_CHANGED, "--writeMode=" + mode)
          .failed(1, "another database", "100 stored rows", "--redefine");
    }
    assertStored(100);
    extract(BY_CHANGED, "--writeMode=" + mode, "--redefine");
    extract(BY_CHANGED, "--writeMode=" + mode);
    assertStored(rowsAfter);
  }

  @Test
  void aNewFilterIsRefusedOnlyIfItRemovesRows() throws Exception {
    extract(MERGE, "--where=region = 'EU'");
    assertThat(run("plan", MERGE, "--where=region = 'eu'").succeeded().out())
        .contains("more than 0 stored rows");
    run("extract", MERGE, "--where=region = 'eu'")
        .failed(
            1, "remove 60 of its 60", "was region = 'EU', and is now region = 'eu'", "--redefine");
    assertStored(60);
    extract(MERGE, "--where=region = 'EU' OR id = 100");
    assertStored(61);
    sql("DELETE FROM t WHERE id = 1");
    extract(MERGE);
    assertStored(99);
    extract(MERGE, "--where=id > 30", "--redefine");
    assertStored(70);
  }

  @Test
  void aNewFilterOnAMirrorWithNoKeyIsRefused() throws Exception {
    sql("ALTER TABLE t DROP CONSTRAINT t_pkey");
    extract(MERGE, "--where=region = 'US'");
    run("extract", MERGE, "--where=region = 'EU'").failed(1, "40 stored rows", "--redefine");
    assertStored(40);
  }

  @ParameterizedTest
  @CsvSource({
    "append,merge",
    "append,overwrite",
    "merge,append",
    "merge,overwrite",
    "overwrite,merge"
  })
  void anotherWriteModeIsRefused(String first, String second) throws Exception {
    extract(BY_CHANGED, "--writeMode=" + first);
    sql("DELETE FROM t WHERE id = 1");
    run("extract", BY_CHANGED, "--writeMode=" + second)
        .failed(1, "--writeMode=" + first, "100 stored rows", "--redefine");
    assertStored(100);
    extract(BY_CHANGED, "--writeMode=" + second, "--redefine");
    assertStored(second.equals("append") ? 100 : 99);
  }

  @Test
  void keptRowsSurviveAForgottenOption() throws Exception {
    extract(MERGE);
    sql("DELETE FROM t WHERE id <= 10");
    extract(MERGE, "--detectDeletes=false", "--where=id > 50");
    run("extract", MERGE).failed(1, "--detectDeletes=false", "--redefine");
    assertStored(100);
    assertThat(extract(MERGE, "--redefine").number("rowsDeleted")).isEqualTo(10);
  }

  @ParameterizedTest
  @CsvSource({"merge,9,10", "merge,9.99 %,10%", "overwrite,0,10", "overwrite,9%,100%"})
  void aTableLosesNoMoreRowsThanMaxDeletes(String mode, String tooFew, String enough)
      throws Exception {
    sql("CREATE TABLE other (id int PRIMARY KEY)");
    String[] options = {"--tables=t,other", "--writeMode=" + mode};
    extract(with(options, "--maxDeletes=0"));
    sql(
        "DELETE FROM t WHERE id <= 10",
        "UPDATE t SET region = 'XX'",
        "INSERT INTO other VALUES (1)");
    run("extract", with(options, "--maxDeletes=" + tooFew, "--redefine"))
        .failed(1, "remove 10 of its 100", "--maxDeletes");
    assertStored(100);
    assertThat(files("SELECT id FROM {other}")).containsExactly("1");
    extract(with(options, "--maxDeletes=" + enough));
    assertStored(90);
  }

  @ParameterizedTest
  @ValueSource(strings = {"-1", "1,000", "101%", "0.5", "many"})
  void aLimitThatIsNeitherCountNorPercentageIsRefused(String limit) throws Exception {
    run("extract", "--maxDeletes=" + limit).failed(2, "neither a count nor a percentage");
  }
}
