package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code --columnTypes} on a stored table is applied or refused, and never ignored. */
class ColumnTypesTest extends DatabaseTest {
  private static final String MONEY = "--columnTypes=total:decimal(18,2)";
  private static final String ROWS =
      "SELECT _tidemark_run, id, total::DECIMAL(18,3), typeof(total) LIKE 'DECIMAL%' FROM {t} ORDER"
          + " BY ALL";

  @BeforeEach
  void createTable() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, total numeric, changed int)",
        "INSERT INTO t VALUES (1, 1.5, 1), (2, 20, 1)");
  }

  @ParameterizedTest
  @ValueSource(strings = {"text", "decimal(38,9)"})
  void aHistoryIsConvertedWithNoNewVersionAndKeepsTheType(String first) throws Exception {
    extract(BY_CHANGED, "--columnTypes=total:" + first);
    sql("UPDATE t SET total = 2.25 WHERE id = 1");
    Result converted = extract(BY_CHANGED, MONEY);
    assertThat(converted.out()).contains("from " + first + " to decimal(18,2)");
    assertThat(extract(BY_CHANGED).table().get("schemaChanges")).isEmpty();
    assertThat(files(ROWS)).containsExactly("1|1|1.500|true", "1|2|20.000|true", "2|1|2.250|true");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "text; 0.125",
        "text; NaN",
        "decimal(38,9); 0.125",
        "decimal(38,9); -10000000000000000"
      })
  void anOldVersionThatTheTypeCannotHoldRefusesIt(String first, String value) throws Exception {
    sql("UPDATE t SET total = '" + value + "' WHERE id = 1");
    extract(BY_CHANGED, "--columnTypes=total:" + first);
    sql("UPDATE t SET total = 1 WHERE id = 1");
    run("extract", BY_CHANGED, MONEY).failed(1, "cannot hold the stored value " + value);
    run("extract", BY_CHANGED, "--columnTypes=total:float64").failed(1, "cannot be converted");
  }

  @Test
  void aMirrorIsLoadedAgainAsAnyType() throws Exception {
    extract("--writeMode=merge", "--columnTypes=total:text");
    run("extract", "--writeMode=merge", MONEY, BY_CHANGED, "--lastUpdated=5")
        .failed(2, "a merge holds every row");
    extract("--writeMode=merge", "--columnTypes=total:float64");
    assertThat(files("SELECT sum(total) FROM {t}")).containsExactly("21.5");
    assertThat(extract("--writeMode=merge").number("rowsRead")).isZero();
  }

  @Test
  void anOverrideThatAnotherTableOfTheTargetWouldUndoIsRefused() throws Exception {
    sql("CREATE TABLE u (id bigint PRIMARY KEY)");
    run("extract", "--tables=t,u", "--targetNames=t:both,u:both", "--columnTypes=t.id:int16")
        .failed(1, "public.u feeds the same target with int64");
  }

  @Test
  void aSourceTypeThatNoColumnHasIsNoErrorButAMistypedColumnIs() throws Exception {
    extract("--columnTypes=money:decimal(38,9),pg_catalog.UUID:text,double precision:text");
    run("extract", "--columnTypes=totl:text").failed(2, "Did you mean total?");
    run("extract", "--columnTypes=t:text").failed(2, "no column t");
    run("extract", "--columnTypes=money:desimal").failed(2, "desimal is not a type");
  }
}
