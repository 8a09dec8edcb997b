package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigDecimal;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Numbers that declare no precision. */
class BareNumericTest extends DatabaseTest {
  static final String MERGE = "--writeMode=merge";

  @BeforeEach
  void createTable() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, total numeric, changed int)",
        "INSERT INTO t SELECT g, g * 1.25, 1 FROM generate_series(1, 1000) g");
  }

  /** Returns the type that the target records for a column. */
  String typeOf(String column, String... options) throws Exception {
    for (JsonNode each : run("plan", options).succeeded().table().get("columns")) {
      if (each.get("name").asText().equals(column)) {
        return each.get("type").asText();
      }
    }
    throw new AssertionError(column);
  }

  private void assertExact() throws Exception {
    assertThat(
            files(
                "SELECT total::VARCHAR FROM {t} QUALIFY _tidemark_run = max(_tidemark_run) OVER"
                    + " (PARTITION"
                    + " BY id)"
                    + " ORDER"
                    + " BY id")) // The BigQuery stand-in holds a BIGNUMERIC as a record that ends
        // in its digits.
        .map(text -> new BigDecimal(text.replaceAll(".*digits': |[}']", "")))
        .usingElementComparator(BigDecimal::compareTo)
        .isEqualTo(
            source("SELECT total FROM t ORDER BY id").stream().map(BigDecimal::new).toList());
  }

  @Test
  void moneyIsADecimalThatSumsAndComparesAsANumber() throws Exception {
    assertThat(extract().err()).doesNotContain("measured");
    assertThat(files("SELECT sum(total), count(*) FILTER (total > '500') FROM {t}"))
        .containsExactly("625625.000000000|600");
    onOutput("profile", "--condition=total >= 0").succeeded();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "1 / 3::numeric; decimal(38,20); --retryCount=0",
        "1e-30; decimal(38,30); --planOn=worker",
        "1.5000000000000000000000000000000000000000; decimal(38,9); --retryCount=0",
        "-99999999999999999999999999999.999999999; decimal(38,9); --planOn=worker"
      })
  void theScaleComesFromEveryValueOfTheFirstLoad(String value, String type, String option)
      throws Exception {
    sql(
        "UPDATE t SET total = " + value + " WHERE id = 777",
        "CREATE TABLE other AS SELECT 1 AS id");
    assertThat(
            extract("--tables=t,other", "--maxRowsPerPartition=100", option)
                .report()
                .findValuesAsText("readLater"))
        .isEmpty();
    assertThat(typeOf("total")).isEqualTo(type);
    assertExact();
    assertThat(onOutput("status").succeeded().out()).doesNotContain("failed");
  }

  @ParameterizedTest
  @ValueSource(strings = {"'NaN'", "'Infinity'", "1e29", "1e-35"})
  void valuesThatNoDecimalHoldsAreStoredAsText(String value) throws Exception {
    sql("UPDATE t SET total = " + value + " WHERE id = 777");
    assertThat(extract(MERGE, "--onInvalidValue=null").out()).contains("stored total as text");
    assertThat(files("SELECT total FROM {t} ORDER BY id"))
        .isEqualTo(source("SELECT total::text FROM t ORDER BY id"));
    sql("DELETE FROM t WHERE id = 777");
    extract("--writeMode=overwrite", "--redefine");
    assertThat(typeOf("total", "--writeMode=overwrite")).isEqualTo("text");
  }

  @ParameterizedTest
  @ValueSource(strings = {"append", "merge"})
  void aLaterValueWidensTheScaleWithNoFullRead(String mode) throws Exception {
    String[] options = {BY_CHANGED, "--writeMode=" + mode};
    extract(options);
    sql("UPDATE t SET total = 0.123456789012 WHERE id = 5");
    assertThat(run("verify", options).succeeded().number("changedSince")).isOne();
    Result next = extract(with(options, "--onInvalidValue=null"));
    assertThat(next.out()).contains("from decimal(38,9) to decimal(38,12)");
    assertThat(List.of(next.number("rowsRead"), next.number("rowsStored"))).containsOnly(1L);
    assertExact();
    run("verify", options).succeeded();
  }

  @ParameterizedTest
  @ValueSource(strings = {"'NaN'", "1e-20", "1e30"})
  void aLaterValueThatNoWiderTypeHoldsIsInvalid(String value) throws Exception {
    sql("UPDATE t SET total = 1e25 WHERE id = 1");
    extract(BY_CHANGED);
    sql("DELETE FROM t WHERE id = 1", "UPDATE t SET total = " + value + " WHERE id = 5");
    run("extract", BY_CHANGED).failed(1, "Column total holds", "id=5");
    assertThat(extract(BY_CHANGED, "--onInvalidValue=null").number("invalidValues")).isOne();
    assertThat(typeOf("total", BY_CHANGED)).isEqualTo("decimal(38,9)");
  }

  @Test
  void keysListsAndTablesThatShareATargetAreInferredToo() throws Exception {

    sql(
        "CREATE TABLE a (id numeric PRIMARY KEY, parts numeric[])",
        "INSERT INTO a VALUES (1, '{1.5}'), (20, '{}')",
        "CREATE TABLE b (LIKE a INCLUDING ALL)",
        "INSERT INTO b VALUES (2.5, '{0.00000000001}')");
    String[] options = {"--tables=a,b", "--targetNames=a:both,b:both", MERGE};
    extract(options);
    sql("DELETE FROM a WHERE id = 1");
    assertThat(extract(options).number("rowsDeleted")).isOne();
    assertThat(List.of(typeOf("id", options), typeOf("parts", options)))
        .containsExactly("decimal(38,9)", "decimal(38,11)[]");
    run("verify", options).succeeded();
  }

  @Test
  void aModelsImportAndAQueryAreInferred() throws Exception {
    run(
            "run",
            model(
"""
retryCount: 0
steps:
  - query: SELECT avg(total) / 7 AS share FROM t
    targetName: shares
"""))
        .succeeded();
    assertThat(files("SELECT share * 7 BETWEEN 625.624 AND 625.626 FROM {shares}"))
        .containsExactly("true");
  }
}
