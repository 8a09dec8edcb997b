package io.tidemark.pipelines;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tidemark.options.ExtractOptions;
import io.tidemark.testkit.Await;
import io.tidemark.testkit.Folders;
import io.tidemark.transforms.Extract;
import io.tidemark.transforms.ReadRows;
import io.tidemark.transforms.extension.RowTransform;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.TableReport;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.metrics.MetricResult;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.testing.PAssert;
import org.apache.beam.sdk.transforms.MapElements;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.apache.beam.sdk.values.TypeDescriptors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The transforms for users' own pipelines. */
class LibraryTest extends DatabaseTest {
  private static final List<String> SEEN = new CopyOnWriteArrayList<>();

  @BeforeEach
  void createTable() throws SQLException {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, price numeric(6,2), day date, at timestamptz, local"
            + " timestamp, tags text[])",
        "INSERT INTO t VALUES (1, 1.5, '2025-01-02', '2025-01-02 03:04:05.000006Z', '1969-12-31"
            + " 23:00', '{a,NULL}')",
        "INSERT INTO t SELECT generate_series(2, 100)");
  }

  @Test
  void aTableIsReadAsRowsWithASchema() {
    Pipeline pipeline = Pipeline.create();

    PCollection<Row> rows =
        pipeline.apply(
            ReadRows.of(
                "--jdbcUrl=" + server.url(database),
                "--username=reader",
                "--tables=t",
                "--maxRowsPerPartition=10"));

    Schema schema = rows.getSchema();
    assertThat(schema.getFieldNames()).containsExactly("id", "price", "day", "at", "local", "tags");
    PAssert.that(rows)
        .containsInAnyOrder(
            IntStream.rangeClosed(1, 100)
                .mapToObj(
                    id ->
                        id == 1
                            ? Row.withSchema(schema)
                                .addValues(
                                    1,
                                    new BigDecimal("1.50"),
                                    LocalDate.of(2025, 1, 2),
                                    Instant.parse("2025-01-02T03:04:05.000006Z"),
                                    LocalDateTime.parse("1969-12-31T23:00"),
                                    Arrays.asList("a", null))
                                .build()
                            : Row.withSchema(schema)
                                .addValues(id, null, null, null, null, null)
                                .build())
                .toList());
    pipeline.run().waitUntilFinish();
  }

  /** Returns each row's values as text, and checks how many ranges they came in. */
  static List<String> readRows(long ranges, List<String> options) {
    SEEN.clear();
    Pipeline pipeline = Pipeline.create();
    pipeline
        .apply(ReadRows.of(options.toArray(String[]::new)))
        .apply(
            MapElements.into(TypeDescriptors.booleans())
                .via(
                    (Row row) ->
                        SEEN.add(
                            row.getValues().stream()
                                .map(
                                    value ->
                                        value instanceof byte[] bytes
                                            ? HexFormat.of().formatHex(bytes)
                                            : String.valueOf(value))
                                .collect(joining("|")))));
    PipelineResult result = pipeline.run();
    assertThat(counters(result)).containsEntry("ranges", ranges);
    return List.copyOf(SEEN);
  }

  private static Map<String, Long> counters(PipelineResult result) {
    result.waitUntilFinish();
    return StreamSupport.stream(result.metrics().allMetrics().getCounters().spliterator(), false)
        .filter(counter -> counter.getName().getNamespace().equals("tidemark"))
        .collect(
            Collectors.toMap(counter -> counter.getName().getName(), MetricResult::getAttempted));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '#',
      quoteCharacter = '"',
      value = {
        "md5(n::text)::uuid AS a, 0 AS b # a # 5",
        "(n % 3) AS a, E'\\\\''?' || n AS b # a, b # 5",
        "(n || 'é') COLLATE ucs_basic AS a, 0 AS b # a # 5",
        "date '2020-01-01' + n AS a, 0 AS b # a # 5",
        "n / 7.0 AS a, 0 AS b # a # 5"
      })
  void everyKindOfKeyIsSplitByParameters(String columns, String key, int ranges) throws Exception {
    sql(
        "CREATE TABLE k AS SELECT n, " + columns + " FROM generate_series(1, 100) n",
        "ALTER TABLE k ADD PRIMARY KEY (" + key + ")");

    assertThat(
            readRows(ranges, options("--tables=k", "--columns=n,a,b", "--maxRowsPerPartition=20")))
        .map(row -> row.replaceFirst("\\|.*", ""))
        .containsExactlyInAnyOrderElementsOf(source("SELECT n FROM k"));
  }

  @Test
  void nullsInTheSplitColumnHaveARangeOfTheirOwn() throws Exception {
    assertThat(
            readRows(
                5,
                options(
                    "--tables=",
                    "--query=SELECT id, nullif(id % 50, 0) AS half FROM t",
                    "--targetName=q",
                    "--splitByColumn=half",
                    "--numMappers=4")))
        .containsExactlyInAnyOrderElementsOf(source("SELECT id, nullif(id % 50, 0) FROM t"));
  }

  @Test
  void fractionsInAComputedColumnOfSqliteRepeatNoRow() throws Exception {
    String url = "jdbc:sqlite:" + temp.resolve("shop.db");
    try (Connection sqlite = DriverManager.getConnection(url);
        Statement statement = sqlite.createStatement()) {
      statement.execute("CREATE TABLE t (price numeric)");
      statement.execute("INSERT INTO t VALUES (0.5), (1), (1.5), (2), (2.5)");
    }
    List<String> options =
        List.of(
            "--jdbcUrl=" + url,
            "--query=SELECT coalesce(price, 0) AS p FROM t",
            "--targetName=q",
            "--splitByColumn=p",
            "--maxRowsPerPartition=1");

    assertThat(readRows(1, options)).containsExactlyInAnyOrder("0.5", "1", "1.5", "2", "2.5");
  }

  @Test
  void lastUpdatedAndAConditionWithAQuestionMarkSelectTheRows() throws Exception {
    sql(
        "CREATE TABLE p (id int PRIMARY KEY, changed timestamptz, doc jsonb) PARTITION BY HASH"
            + " (id)",
        "CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0)",
        "CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
        "INSERT INTO p SELECT n, timestamptz '2025-01-01Z' + nullif(n, 1) * interval '1 day',"
            + " jsonb_build_object(CASE n WHEN 9 THEN 'x' ELSE 'k?' END, 1) FROM generate_series(1,"
            + " 10) n");

    assertThat(
            readRows(
                2,
                options(
                    "--tables=p",
                    "--columns=id",
                    BY_CHANGED,
                    "--lastUpdated=2025-01-08T00:00:00Z",
                    "--where=doc ? 'k?'",
                    "--maxRowsPerPartition=2")))
        .containsExactlyInAnyOrder("1", "7", "8", "10");
  }

  @Test
  void valuesAreExactWhateverTheRolesSettings() throws Exception {
    sql(
        "ALTER DATABASE " + database + " SET IntervalStyle = postgres_verbose",
        "CREATE TABLE v AS SELECT -0.0::float8 * 1 AS zero, 0.1::float4 AS single,"
            + " 1234567890123456789012345678.0123456789::numeric(38,10) AS wide, 'NaN'::numeric AS"
            + " bare, interval '1 day 2 seconds' AS span, '\\x00ff'::bytea AS raw, timestamp"
            + " '1582-10-10 00:00:00.000001' AS old, date 'infinity' AS last");

    assertThat(readRows(1, options("--tables=v")))
        .containsExactly(
            "-0.0|0.1|1234567890123456789012345678.0123456789|NaN|P1DT2S|00ff|1582-10-10T00:00:00.000001|9999-12-31");
  }

  @Test
  void aTransformSeesEveryRow() throws Exception {
    assertThat(
            readRows(
                1,
                options(
                    "--columns=id",
                    "--where=id < 6",
                    "--transform=" + KeepsOddRows.class.getName())))
        .containsExactlyInAnyOrder("1", "3", "5");
  }

  public static final class KeepsOddRows implements RowTransform {
    @Override
    public boolean apply(RowTransform.Row row) {
      return (Integer) row.get("id") % 2 == 1;
    }
  }

  @Test
  void aColumnThatChangesItsTypeAfterThePipelineIsBuiltIsNotMisread() throws Exception {
    Pipeline pipeline = Pipeline.create();
    pipeline.apply(ReadRows.of(options().toArray(String[]::new)));
    sql("ALTER TABLE t ALTER id TYPE float4");

    assertThatThrownBy(() -> pipeline.run().waitUntilFinish())
        .hasRootCauseInstanceOf(TidemarkException.class);
  }

  @Test
  void noConnectionOutlivesThePipeline() throws Exception {
    readRows(10, options("--maxRowsPerPartition=10"));

    Await.until(
        () ->
            source(
                    "SELECT 1 FROM pg_stat_activity WHERE usename = 'reader' AND datname ="
                        + " current_database()")
                .isEmpty());
  }

  @Test
  void theWholeExtractionYieldsItsReports() throws Exception {
    Pipeline pipeline = Pipeline.create();

    PCollection<TableReport> reports =
        pipeline.apply(
            Extract.of(
                PipelineOptionsFactory.fromArgs(options().toArray(String[]::new))
                    .as(ExtractOptions.class)));

    PAssert.that(
            reports.apply(MapElements.into(TypeDescriptors.longs()).via(TableReport::rowsStored)))
        .containsInAnyOrder(100L);
    assertThat(counters(pipeline.run()))
        .containsEntry("rows", 100L)
        .containsEntry("ranges", 1L)
        .containsEntry("bytes", Files.size(Folders.parquetFiles(output.resolve("t")).get(0)));
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("100");
  }
}
