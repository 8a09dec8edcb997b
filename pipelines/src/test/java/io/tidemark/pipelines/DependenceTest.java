package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Users' SQL that can give another result with no write to the table. */
class DependenceTest extends DatabaseTest {
  @BeforeEach
  void createTables() throws SQLException {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v text, changed timestamptz DEFAULT '2025-01-01Z')",
        "INSERT INTO t VALUES (1, 'a', DEFAULT), (2, 'b', '2025-02-01Z')",
        "CREATE TABLE tiers AS SELECT id, 'silver' AS tier FROM t",
        "CREATE FUNCTION tier_of(int) RETURNS text STABLE LANGUAGE sql AS 'SELECT tier FROM tiers"
            + " WHERE id = $1'",
        "CREATE FUNCTION \"Tier\"(int) RETURNS text STABLE LANGUAGE sql AS 'SELECT tier_of($1)'",
        "CREATE FUNCTION row_tier(t) RETURNS text STABLE LANGUAGE sql AS 'SELECT tier_of($1.id)'",
        "CREATE OPERATOR ### (RIGHTARG = int, FUNCTION = tier_of)",
        "CREATE FUNCTION twice(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 2 * $1'");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "tier_of(id)",
        "public.TIER_OF (id)",
        "\"Tier\"(id)",
        "t.row_tier",
        "### id",
        "(SELECT tier FROM tiers WHERE tiers.id = t.id)"
      })
  void anExtraColumnOrAConditionThatReadsAnotherTableIsFollowed(String expression)
      throws Exception {
    String[] extra = {"--writeMode=merge", "--extraColumns=" + expression + " AS tier"};
    String[] where = {BY_CHANGED, "--where=(" + expression + ") = 'gold'", "--targetNames=t:gold"};
    extract(extra);
    extract(where);
    sql("UPDATE tiers SET tier = 'gold' WHERE id = 1");
    assertThat(extract(extra).number("rowsStored")).isOne();
    extract(where);
    assertThat(files("SELECT tier FROM {t} ORDER BY id")).containsExactly("gold", "silver");
    assertThat(files("SELECT id FROM {gold}")).containsExactly("1");
  }

  @Test
  void anAppendedQueryThatCallsSuchAFunctionIsFollowed() throws Exception {
    String[] options = {
      "--query=SELECT *, tier_of(id) AS tier FROM t",
      "--targetName=t",
      "--tables=",
      "--primaryKeys=id",
      BY_CHANGED
    };
    extract(options);
    sql("UPDATE tiers SET tier = 'gold' WHERE id = 1");
    extract(options);
    assertThat(files("SELECT id, tier FROM {t} WHERE _tidemark_run = 2")).containsExactly("1|gold");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "twice(id)",
        "lower(t.v)",
        "date_trunc('day', changed)",
        "concat(v, changed::date)",
        "CAST(id AS numeric(9, 2))"
      })
  void anExpressionOnTheRowAloneStaysIncremental(String expression) throws Exception {
    String[] options = {
      "--writeMode=merge",
      "--extraColumns=" + expression + " AS x",
      "--where=" + expression + " IS NOT NULL"
    };
    extract(options);
    assertThat(extract(options).number("rowsRead")).isZero();
  }
}
