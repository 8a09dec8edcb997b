package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Source tables that are renamed or dropped. */
class RenamedTableTest extends DatabaseTest {
  private static final String ALL = "--tables=public.*";

  @BeforeEach
  void createTables() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, changed int)",
        "INSERT INTO t VALUES (1, 1), (2, 1)",
        "CREATE TABLE other (id int PRIMARY KEY, changed int)",
        "INSERT INTO other VALUES (9, 1)");
  }

  @ParameterizedTest
  @ValueSource(strings = {"append", "merge"})
  void aRenamedTableContinuesInItsFolder(String mode) throws Exception {
    String[] options = {BY_CHANGED, "--writeMode=" + mode};
    extract(with(options, ALL));
    sql("ALTER TABLE t RENAME TO u", "INSERT INTO u VALUES (3, 2)");
    run("verify", with(options, "--tables=u")).succeeded();
    Result renamed = extract(with(options, ALL));
    assertThat(renamed.out()).contains("public.u: was called public.t");
    assertThat(renamed.report().findValuesAsText("rowsRead")).containsExactly("0", "1");
    assertThat(renamed.report().get("dropped")).isEmpty();

    sql(
        "CREATE SCHEMA moved",
        "ALTER TABLE u SET SCHEMA moved",
        "GRANT USAGE ON SCHEMA moved TO reader",
        "INSERT INTO moved.u VALUES (4, 3)");
    for (int rows : List.of(1, 0)) {
      assertThat(extract(with(options, "--tables=moved.u")).number("rowsRead")).isEqualTo(rows);
    }
    assertThat(files("SELECT id FROM {t} ORDER BY id")).containsExactly("1", "2", "3", "4");
    assertThat(onOutput("status").succeeded().report().findValuesAsText("target"))
        .containsOnly("t", "other");

    sql("CREATE TABLE t (id int PRIMARY KEY, changed int)");
    run("extract", options).failed(1, "holds rows of moved.u");
  }

  @Test
  void aTableThatMakesWayForANewOneGetsAFolderOfItsOwn() throws Exception {
    extract(ALL, BY_CHANGED);
    sql(
        "ALTER TABLE t RENAME TO archive",
        "CREATE TABLE t (id int PRIMARY KEY, changed int)",
        "INSERT INTO t VALUES (3, 1)");
    extract(ALL, BY_CHANGED);
    assertThat(files("SELECT id FROM {t} ORDER BY id")).containsExactly("1", "2", "3");
    assertThat(files("SELECT id FROM {archive} ORDER BY id")).containsExactly("1", "2");
  }

  @Test
  void aChosenTargetIsContinuedOnlyByAJobThatChoosesIt() throws Exception {

    extract("--tables=t,other", "--targetNames=t:both,other:both", "--writeMode=merge");
    sql("ALTER TABLE t RENAME TO u", "DELETE FROM u WHERE id = 1");
    assertThat(extract("--tables=u").text("target")).isEqualTo("u");
    String[] options = {"--tables=u,other", "--targetNames=u:both,other:both", "--writeMode=merge"};
    extract(options);
    assertThat(files("SELECT source_table, id FROM {both} ORDER BY id"))
        .containsExactly("public.u|2", "public.other|9");
    run("verify", options).succeeded();
  }

  @Test
  void withRedefineATableTakesThePlaceOfOneThatIsGone() throws Exception {
    extract(BY_CHANGED);
    sql("CREATE TABLE u (LIKE t INCLUDING ALL)", "INSERT INTO u SELECT * FROM t", "DROP TABLE t");
    assertThat(
            extract(BY_CHANGED, "--tables=u", "--targetNames=u:t", "--redefine")
                .number("rowsStored"))
        .isZero();
    assertThat(columns("t")).hasSize(2);
  }

  @Test
  void aDroppedTableIsReportedUntilItIsReset() throws Exception {
    sql("CREATE VIEW v AS SELECT * FROM other");
    extract(ALL);
    extract("--tables=v");
    sql("DROP TABLE t");
    Result result = extract(ALL);
    assertThat(result.err()).contains("public.t: It was dropped", "reset --tables=t");
    assertThat(result.report().get("dropped").findValuesAsText("source"))
        .containsExactly("public.t");
    assertThat(onOutput("status").succeeded().out()).contains("skipped: It was dropped");
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("2");

    onOutput("reset", "--tables=t").succeeded();
    assertThat(extract(ALL).err()).doesNotContain("dropped");
    assertThat(onOutput("status", "--maxAge=1h").succeeded().out()).doesNotContain("public.t");
  }
}
