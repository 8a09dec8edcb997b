package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.sql.SQLException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tables of TimescaleDB and Citus, which are recognised by stand-ins for those extensions'
 * catalogues.
 */
class ExtensionTablesTest extends DatabaseTest {
  private static final String HYPERTABLES =
      "CREATE SCHEMA _timescaledb_catalog; CREATE TABLE _timescaledb_catalog.hypertable AS SELECT"
          + " 'public'::name AS schema_name, 't'::name AS table_name";
  private static final String DISTRIBUTED =
      "SET allow_system_table_mods = on; CREATE TABLE pg_catalog.pg_dist_partition AS SELECT"
          + " 't'::regclass AS logicalrelid";

  @BeforeEach
  void createTables() throws SQLException {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v int, changed timestamptz DEFAULT now())",
        "CREATE SCHEMA _timescaledb_internal; CREATE TABLE _timescaledb_internal.chunk () INHERITS"
            + " (t)",
        "INSERT INTO _timescaledb_internal.chunk VALUES (1, 1), (2, 2)",
        "CREATE TABLE u (LIKE t INCLUDING ALL)");
  }

  @ParameterizedTest
  @ValueSource(strings = {HYPERTABLES, DISTRIBUTED})
  void suchATableIsReadByItsNameAndKeyAndItsValuesAreCompared(String catalogue) throws Exception {
    sql(catalogue);
    String[] options = {"--tables=*.*", BY_CHANGED};
    extract(options);
    sql("UPDATE t SET v = 3, changed = '2001-01-01Z' WHERE id = 1");

    JsonNode tables = run("plan", options).succeeded().report().get("tables");
    assertThat(tables.findValuesAsText("changes"))
        .containsExactly("found by comparing values", "found by the guard");
    assertThat(tables.at("/0/key").toString()).isEqualTo("[\"id\"]");
    assertThat(tables.at("/0/ranges").findValuesAsText("sql"))
        .singleElement()
        .asString()
        .endsWith("FROM \"public\".\"t\" AS \"t\"");

    Result result = extract(options);
    assertThat(result.number("rowsStored")).isOne();
    assertThat(result.report().get("oneSnapshot").asBoolean())
        .isEqualTo(catalogue.equals(HYPERTABLES));
  }

  @Test
  void ifTheExtensionsListCannotBeReadNoTableIsTakenForAnOrdinaryOne() throws Exception {
    sql(HYPERTABLES, "REVOKE ALL ON _timescaledb_catalog.hypertable FROM reader");
    assertThat(run("plan", "--tables=u", BY_CHANGED).succeeded().text("changes"))
        .contains("comparing values");
  }
}
