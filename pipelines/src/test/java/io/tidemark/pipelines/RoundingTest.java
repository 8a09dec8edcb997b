package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code --onInvalidValue=round}, through PostgreSQL's own reader and through plain JDBC. */
class RoundingTest extends DatabaseTest {
  private static final String ROUND = "--onInvalidValue=round";

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "decimal(18,2); 2; ''",
        "decimal(38,12); 12; ''",
        "int32; 0; ''",
        "decimal(18,4); 4; generic",
        "int32; 0; generic"
      })
  void numbersAreRoundedAsPostgresRoundsThem(String type, int scale, String dialect)
      throws Exception {
    sql(
        "CREATE TABLE t (id serial PRIMARY KEY, v numeric)",
        "INSERT INTO t (v) VALUES (0.5), (-0.5), (0.005), (-0.005), (0.00499999),"
            + " (9.99999999999999), (1e-40), (7), (NULL), (0.00005), (0.0000000000005)",
        "SELECT setseed(0.5); INSERT INTO t (v) SELECT round(((random() - 0.5) * 10 ^ (g % 12 -"
            + " 5))::numeric, g % 20) FROM generate_series(1, 2000) g");
    Result result = extract("--columnTypes=v:" + type, ROUND, "--dialect=" + dialect);
    assertThat(files("SELECT v::DECIMAL(38,12) FROM {t} ORDER BY id"))
        .map(text -> text.equals("null") ? text : new BigDecimal(text).toPlainString())
        .isEqualTo(
            source(
                "SELECT round(v, %s)::numeric(38,12)::text FROM t ORDER BY id".formatted(scale)));
    long rounded =
        Long.parseLong(
            source("SELECT count(*) FROM t WHERE v <> round(v, %s)".formatted(scale)).get(0));
    assertThat(List.of(result.number("roundedValues"), result.number("invalidValues")))
        .containsOnly(rounded);
    assertThat(result.out()).contains("numbers rounded").doesNotContain("NULL");
  }

  @ParameterizedTest
  @CsvSource({"99.999,''", "NaN,''", "99.999,generic"})
  void whatRoundingCannotMendStillFails(String value, String dialect) throws Exception {
    sql("CREATE TABLE t AS SELECT 1 AS id, '" + value + "'::numeric AS v");
    run("extract", "--columnTypes=v:decimal(4,2)", ROUND, "--dialect=" + dialect)
        .failed(1, "Column v holds");
  }

  @Test
  void aKeyIsNeverRoundedAndAnInferredTypeWidensFirst() throws Exception {
    sql(
        "CREATE TABLE t (id numeric PRIMARY KEY, v numeric, parts numeric[])",
        "INSERT INTO t VALUES (1.25, 1e-12, '{1.25,NULL}')");
    run("extract", "--columnTypes=id:decimal(4,1)", ROUND).failed(1, "Column id holds");
    run("extract", "--columnTypes=v:decimal(4,1)").failed(1, "--onInvalidValue=round");
    assertThat(
            extract("--writeMode=merge", "--columnTypes=parts:decimal(4,1)[]", ROUND)
                .number("roundedValues"))
        .isOne();
    assertThat(files("SELECT v * 1e12, parts::VARCHAR FROM {t}"))
        .containsExactly("1.0|[1.3, NULL]");
    run("verify", "--writeMode=merge", "--columnTypes=parts:decimal(4,1)[]", ROUND).succeeded();
  }
}
