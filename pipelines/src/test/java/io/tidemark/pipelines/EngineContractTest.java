package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tidemark.options.BigQuerySettings;
import io.tidemark.options.ModelOptions;
import io.tidemark.testkit.Await;
import io.tidemark.testkit.Lake;
import io.tidemark.testkit.google.BigQueryJobs;
import io.tidemark.testkit.google.GoogleStandIn;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.google.GoogleAccess;
import io.tidemark.transforms.parquet.RowFile;
import io.tidemark.transforms.pushdown.DuckDbEngine;
import io.tidemark.transforms.pushdown.MemoryTable;
import io.tidemark.transforms.pushdown.PushdownEngine;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.sink.bigquery.pushdown.BigQueryEngine;
import io.tidemark.transforms.store.LocalStore;
import io.tidemark.transforms.store.Stores;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every engine of a model must do. */
class EngineContractTest {
  private static final List<Column> COLUMNS =
      Stream.of(
              "id int64",
              "f float64",
              "n decimal(9,2)",
              "s text",
              "b bytes",
              "d date",
              "ts timestamp",
              "tz timestamptz",
              "l int64[]")
          .map(column -> column.split(" ", 2))
          .map(parts -> new Column(parts[0], ColumnType.parse(parts[1]), parts[0]))
          .toList();

  @TempDir Path temp;
  private GoogleStandIn google;
  private String dataset;

  private PushdownEngine open(String name) throws IOException {
    google = GoogleStandIn.shared();
    dataset = google.bigQuery.newDataset();
    Lake lake = Lake.inBigQuery(dataset, temp);
    ModelOptions options =
        (ModelOptions)
            Arguments.parse(
                Command.RUN,
                Stream.concat(Stream.of("--output=" + lake.location()), lake.options().stream())
                    .toList());
    String id = Run.newId();
    PushdownEngine engine =
        name.equals("duckdb")
            ? new DuckDbEngine()
            : new BigQueryEngine(
                BigQuerySettings.from(options, null), GoogleAccess.of(options), id);
    engine.open(new PushdownEngine.Context(id, Stores.LOCAL, temp.resolve("data").toString()));
    engine.onRunStart();
    return engine;
  }

  private MemoryTable.Files rows() {
    RowFile.write(
        LocalStore.at(temp.toString()),
        "rows.parquet",
        new TableSchema(COLUMNS),
        sink -> {
          sink.accept(
              new Object[] {
                1L,
                Double.NaN,
                new BigDecimal("-1.25"),
                "it's größe",
                new byte[] {0, -1},
                -1L,
                1L,
                -1L,
                new Object[] {7L, 8L}
              });
          sink.accept(new Object[] {2L, null, null, null, null, null, null, null, new Object[0]});
        });
    return new MemoryTable.Files(List.of(temp.resolve("rows.parquet").toString()), COLUMNS);
  }

  private List<String> read(MemoryTable.Files files) throws SQLException {
    return Sql.files(
        temp,
        "SELECT COLUMNS(*)::VARCHAR FROM (SELECT * REPLACE (n::DECIMAL(9, 2) AS n) FROM read_parquet('%s') ORDER BY id)"
            .formatted(files.locations().get(0)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"duckdb", "bigquery"})
  void whatIsPushedPassesThroughAQueryUnchangedAndNothingIsLeft(String name) throws Exception {
    try (PushdownEngine engine = open(name)) {
      MemoryTable.Files rows = rows();
      assertThat(engine.exists("a")).isFalse();
      engine.push("a", rows, false);
      engine.push("none", new MemoryTable.Files(List.of(), COLUMNS), true);
      assertThat(engine.query("a", "SELECT * FROM a UNION ALL SELECT * FROM none")).isEqualTo(2);
      assertThat(read(engine.pull("a"))).isEqualTo(read(rows));
      assertThatThrownBy(() -> engine.query("b", "SELECT missing FROM a"))
          .isInstanceOf(TidemarkException.class)
          .hasMessageContaining("missing");
      assertThat(google.bigQuery.tableNames(dataset))
          .filteredOn(table -> table.contains("staging"))
          .hasSize(name.equals("duckdb") ? 0 : 2)
          .allMatch(table -> google.bigQuery.describe(dataset, table).has("expirationTime"));
      engine.cleanup("a");
      engine.cleanup("a");
      assertThat(List.of(engine.exists("a"), engine.exists("b"), engine.exists("none")))
          .containsExactly(false, false, true);
      engine.onRunFinish(false);
      assertThat(google.bigQuery.tableNames(dataset)).noneMatch(table -> table.contains("staging"));
    }
  }

  @Test
  void existsWaitsForAPushThatIsUnderWay() throws Exception {
    try (PushdownEngine engine = open("bigquery")) {
      FutureTask<Boolean> exists = new FutureTask<>(() -> engine.exists("a"));
      google.bigQuery.jobs.faults =
          job -> {
            Thread asking = new Thread(exists);
            asking.start();
            Await.until(() -> exists.isDone() || asking.getState() == Thread.State.BLOCKED);
          };
      engine.push("a", rows(), false);
      assertThat(exists.get()).isTrue();
    } finally {
      google.bigQuery.jobs.faults = BigQueryJobs.Faults.NONE;
    }
  }
}
