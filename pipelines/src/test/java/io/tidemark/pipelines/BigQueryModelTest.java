package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testkit.google.Refused;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Models whose tables and engine are in the BigQuery stand-in. */
@OnDirectRunner
class BigQueryModelTest extends DatabaseTest {
  @RegisterExtension final Warehouse warehouse = new Warehouse();

  @ParameterizedTest
  @ValueSource(strings = {"bigquery", "duckdb"})
  void resultsChainOnTheCurrentRowsAndTheEntityDescribesItsTable(String engine) throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v int, changed timestamptz)",
        "INSERT INTO t SELECT g, g % 3, now() FROM generate_series(1, 30) g",
        "CREATE TABLE u AS SELECT g AS v, 'v' || g AS label FROM generate_series(1, 3) g");
    String text =
        """
        engine: %s
        steps:
          - tables: t
            lastUpdatedColumn: changed
            entity: {name: things, description: %s, itOwner: Databases <db@example.com>}
          - {tables: u, store: false}
          - join: {inputs: [{table: t, key: v}, {table: u, key: v}], select: [t.id, u.label]}
            memoryTable: labelled
          - {sql: "SELECT label, CAST(SUM(id) AS INT64) AS ids FROM labelled GROUP BY label", targetName: sums}
          - {profile: labelled, tolerances: [rows > 0]}
        """;
    run("run", model(text.formatted(engine, "Before"))).succeeded();
    sql("UPDATE t SET v = 1 WHERE id = 3", "DELETE FROM t WHERE id = 2");
    run("run", model(text.formatted(engine, "After"))).succeeded();
    assertThat(files("SELECT label, ids FROM {sums} ORDER BY 1"))
        .isEqualTo(source("SELECT label, sum(id) FROM t JOIN u USING (v) GROUP BY 1 ORDER BY 1"));
    assertThat(warehouse.table("t").get("description").asText())
        .contains("Copied by Tidemark", "After", "Databases <db@example.com> (IT owner)")
        .doesNotContain("Before");
    assertThat(warehouse.stagingTables()).isEmpty();
    assertThat(warehouse.jobs().stream().filter(job -> Warehouse.kindOf(job).equals("pull")))
        .as("only the stored result, or else only the import, leaves BigQuery")
        .hasSize(2);
  }

  @Test
  void aTransientErrorIsRetriedAndAFailedStepLeavesNoTable() throws Exception {
    sql("CREATE TABLE t AS SELECT 1 AS id");
    AtomicInteger tries = new AtomicInteger();
    warehouse.service.jobs.faults =
        job -> {
          if (Warehouse.kindOf(job).equals("step") && tries.incrementAndGet() == 1) {
            throw new Refused(200, "backendError", "Try again");
          }
        };
    Result result =
        run(
                "run",
                model(
                    """
                    engine: bigquery
                    steps:
                      - tables: t
                      - {sql: SELECT id FROM t, memoryTable: a}
                      - {sql: SELECT missing FROM a, memoryTable: b}
                    """))
            .failed(1, "b (line 5): BigQuery:", "missing");
    assertThat(ModelTest.outcomes(result)).containsExactly("t done", "a done", "b failed");
    assertThat(warehouse.stagingTables()).isEmpty();
  }
}
