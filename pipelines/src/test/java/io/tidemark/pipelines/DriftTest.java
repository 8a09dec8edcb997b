package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Schema changes, in every write mode. */
class DriftTest extends DatabaseTest {
  private static final String LATEST =
      " FROM {t} QUALIFY row_number() OVER (PARTITION BY id ORDER BY system_timestamp_of_extraction"
          + " DESC) = 1 ORDER BY id";

  @BeforeEach
  void createTable() throws SQLException {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, label text NOT NULL, old int, qty int, changed"
            + " timestamptz NOT NULL DEFAULT now())",
        "INSERT INTO t (id, label, old, qty) VALUES (1, 'a', 1, 1)");
  }

  private static String[] mode(String mode, String... more) {
    return with(new String[] {BY_CHANGED, "--writeMode=" + mode}, more);
  }

  void assertOneSchema() throws SQLException {
    assertThat(
            files(
                "SELECT DISTINCT list(name || duckdb_type ORDER BY column_id) FROM parquet_schema('"
                    + output
                    + "/t/*.parquet') WHERE column_id > 0 GROUP BY file_name"))
        .hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"append", "overwrite", "merge"})
  void addedDroppedWidenedAndRelaxedColumnsAreFollowedAndReported(String mode) throws Exception {
    extract(mode(mode));
    sql(
        "ALTER TABLE t ALTER label DROP NOT NULL, DROP COLUMN old, ALTER qty TYPE bigint, ADD"
            + " COLUMN tier int DEFAULT 5",
        "INSERT INTO t (id, label, qty) VALUES (2, NULL, 5000000000)");
    assertThat(extract(mode(mode)).out())
        .contains(
            "added tier",
            "dropped old",
            "changed qty from int32 to int64",
            "allowed NULL in label");
    assertThat(files("SELECT id, label, qty, tier" + LATEST))
        .containsExactly("1|a|1|5", "2|null|5000000000|5");
    assertThat(columns("t").stream().anyMatch(column -> column.startsWith("old ")))
        .as("only a history keeps a dropped column")
        .isEqualTo(mode.equals("append"));
    assertOneSchema();
    assertThat(extract(mode(mode)).table().get("schemaChanges")).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"append", "overwrite", "merge"})
  void aRenamedColumnKeepsItsValuesAndStoresNoRowAgain(String mode) throws Exception {
    sql("UPDATE t SET qty = 2");
    extract(mode(mode));
    sql(
        "ALTER TABLE t RENAME id TO key",
        "ALTER TABLE t RENAME old TO swap",
        "ALTER TABLE t RENAME qty TO old",
        "ALTER TABLE t RENAME swap TO qty");
    assertThat(extract(mode(mode)).out())
        .contains("renamed id to key", "renamed old to qty", "renamed qty to old");
    assertThat(files("SELECT key, qty, old FROM {t}")).containsExactly("1|1|2");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      value = {
        "numeric(2,2) ~ -0.5 ~ numeric(50,2) ~ VARCHAR ~ -0.50",
            "int ~ 7 ~ numeric(5,1) ~ DECIMAL(11,1) ~ 7.0", "real ~ 0.5 ~ float8 ~ DOUBLE ~ 0.5",
        "date ~ 2025-01-02 ~ timestamp ~ TIMESTAMP ~ 2025-01-02 00:00:00",
            "bigint ~ 7 ~ smallint ~ BIGINT ~ 7",
            "int[] ~ {1,NULL} ~ bigint[] ~ BIGINT[] ~ [1, NULL]"
      })
  void aTypeThatHoldsTheStoredValuesIsFollowed(
      String from, String value, String to, String stored, String expected) throws Exception {
    sql("ALTER TABLE t ADD x " + from + " DEFAULT '" + value + "'");
    extract(BY_CHANGED);
    sql("ALTER TABLE t ALTER x TYPE " + to, "INSERT INTO t (id, label) VALUES (2, 'b')");
    assertThat(extract(BY_CHANGED).number("rowsStored")).isEqualTo(1);
    assertThat(files("SELECT typeof(x), x::VARCHAR FROM {t} WHERE id = 1"))
        .containsExactly(stored + "|" + expected);
    assertOneSchema();
  }

  @ParameterizedTest
  @ValueSource(strings = {"append", "merge"})
  void aTypeThatWouldLoseStoredValuesStopsAndItsWayOutWorks(String mode) throws Exception {
    extract(mode(mode));
    sql("ALTER TABLE t ALTER label TYPE boolean USING label = 'a'");
    run("extract", mode(mode))
        .failed(1, "stored as text and is now boolean", "--columnTypes='label:text'");
    assertThat(files("SELECT label FROM {t}")).containsExactly("a");
    extract(mode(mode, "--columnTypes=label:text"));
    assertThat(files("SELECT label" + LATEST)).containsExactly("t");
  }

  @ParameterizedTest
  @ValueSource(strings = {"append", "overwrite", "merge"})
  void aNewColumnCanBeKeptOut(String mode) throws Exception {
    extract(mode(mode, "--onNewColumn=fail"));
    sql(
        "ALTER TABLE t ADD passport text DEFAULT 'X123'",
        "ALTER TABLE t RENAME label TO title",
        "UPDATE t SET qty = 2");
    run("extract", mode(mode, "--onNewColumn=fail"))
        .failed(1, "new columns: passport.", "--onNewColumn=add");
    for (int i = 0; i < 2; i++) {
      assertThat(extract(mode(mode, "--onNewColumn=ignore")).out())
          .contains("ignored the new column passport");
    }
    assertThat(columns("t"))
        .contains("title VARCHAR")
        .noneMatch(column -> column.startsWith("passport"));
    extract(mode(mode));
    assertThat(files("SELECT qty, passport" + LATEST)).containsExactly("2|X123");
  }

  @Test
  void aColumnThatIsDroppedAndAddedAgainIsReadAgain() throws Exception {
    extract(BY_CHANGED);
    sql("ALTER TABLE t DROP qty", "ALTER TABLE t ADD qty int DEFAULT 9");
    extract(BY_CHANGED);
    assertThat(files("SELECT qty FROM {t} ORDER BY _tidemark_run")).containsExactly("1", "9");
  }

  @ParameterizedTest
  @ValueSource(strings = {"append", "merge"})
  void aKeyThatWidensFromDateToTimestampStillMatchesItsRows(String mode) throws Exception {
    sql(
        "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD day date DEFAULT '2025-01-01', ADD PRIMARY KEY"
            + " (day, id)");
    extract(mode(mode));
    sql("ALTER TABLE t ALTER day TYPE timestamp");
    assertThat(extract(mode(mode)).number("rowsStored")).isZero();
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("1");
  }

  @Test
  void aNewKeyStopsWhereItWouldOrphanStoredRows() throws Exception {
    String[] keeping = mode("merge", "--detectDeletes=false", "--targetNames=t:keeping");
    String[] mirror = mode("merge", "--targetNames=t:mirror");
    for (String[] options : List.of(mode("append"), keeping, mirror)) {
      extract(options);
    }
    sql(
        "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD tenant int DEFAULT 1, ADD PRIMARY KEY (tenant,"
            + " id)");
    run("extract", mode("append")).failed(1, "key is now (tenant, id)", "--writeMode=overwrite");
    run("extract", keeping).failed(1, "would be lost", "--writeMode=overwrite");
    extract(mirror);
    assertThat(files("SELECT tenant, id FROM {mirror}")).containsExactly("1|1");
  }

  @Test
  void aNewColumnUnderAnOldNameIsNewAllTheSame() throws Exception {
    extract(BY_CHANGED);
    sql("ALTER TABLE t RENAME label TO title", "ALTER TABLE t ADD label text DEFAULT 'private'");
    run("extract", BY_CHANGED, "--onNewColumn=fail").failed(1, "new columns: label.");
  }

  @Test
  void aRenamedTableIsNotStoredBesideItself() throws Exception {
    extract();
    sql("ALTER TABLE t RENAME TO u");
    sql("CREATE TABLE t (LIKE u)");
    run("extract", "--tables=t,u", "--targetNames=t:t,u:t")
        .failed(1, "under its earlier name, public.t");
  }

  @Test
  void columnNumbersCountOnlyWithinOneDatabase() throws Exception {
    // A copy of a database keeps its tables' oids, as a dump that is restored may do by chance.
    sql("DROP TABLE t", "CREATE TABLE t (id int PRIMARY KEY, changed int)");
    server.execute("postgres", "CREATE DATABASE %1$s_restored TEMPLATE %1$s".formatted(database));
    sql(
        "ALTER TABLE t ADD junk int, ADD price int, ADD cost int",
        "ALTER TABLE t DROP junk",
        "INSERT INTO t VALUES (1, 1, 100, 60)");
    extract(BY_CHANGED);
    database += "_restored";
    sql(
        "ALTER TABLE t ADD price int, ADD cost int, ADD discount int",
        "INSERT INTO t VALUES (1, 2, 110, 60, 5)");
    extract(BY_CHANGED, "--redefine");
    assertThat(files("SELECT price, cost, discount FROM {t} ORDER BY changed"))
        .containsExactly("100|60|null", "110|60|5");
  }

  @Test
  void aTableThatLosesItsLastUpdatedColumnIsNotAppendedWhole() throws Exception {
    sql(
        "DROP TABLE t",
        "CREATE TABLE t (id int PRIMARY KEY, changed int)",
        "CREATE TABLE u (LIKE t)",
        "INSERT INTO t VALUES (1, 1)");
    String[] options = {"--tables=public.*", "--writeMode=append"};
    extract(with(options, BY_CHANGED));
    sql("ALTER TABLE t RENAME changed TO modified");
    run("extract", with(options, BY_CHANGED))
        .failed(1, "public.t: Its last-updated column was changed", "add its new name");
    extract(with(options, BY_CHANGED + ",modified"));
    assertThat(files("SELECT id, modified FROM {t}")).containsExactly("1|1");
  }

  @Test
  void aHistorySaysThatItKeepsAnExcludedColumn() throws Exception {
    sql("CREATE TABLE people AS SELECT 1 AS id, 2 AS ssn, 3 AS changed");
    extract("--tables=people", "--primaryKeys=id", BY_CHANGED);
    assertThat(
            extract("--tables=people", "--primaryKeys=id", BY_CHANGED, "--excludeColumns=ssn")
                .out())
        .contains("left out ssn, but the rows that are already stored keep it", "To remove it")
        .doesNotContain("dropped");
  }
}
