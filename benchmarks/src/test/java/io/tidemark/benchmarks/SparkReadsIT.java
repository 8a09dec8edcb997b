package io.tidemark.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Spark reads a table's folder with no options, whichever way its files were written, and an
 * Iceberg table through Iceberg's runtime.
 */
class SparkReadsIT {
  private static final String VALUES =
      "concat_ws('|', id, flag, f, wide, money, label, hex(bytes), day, local, instant, clock,"
          + " size(tags), tags[0], `a.b c`)";

  private static final String EVERY_TYPE =
      """
      CREATE TABLE t (id int PRIMARY KEY, flag boolean, f real, wide numeric(38,10), money money, label text, bytes bytea,
        day date, local timestamp, instant timestamptz, clock time, tags text[], "a.b c" int);
      INSERT INTO t VALUES (1, true, 'NaN', -1.25, 2500.75, 'x', '\\x00ff', '0200-07-01', '1969-12-31 00:10:00.5', '-infinity', '12:00', '{a,NULL}', 7);
      INSERT INTO t (id, f) VALUES (2, 1.5)\
      """;
  private static final List<String> EVERY_VALUE =
      List.of(
          "1|true|NaN|-1.2500000000|2500.75|x|00FF|0200-07-01|1969-12-31 00:10:00.5|0001-01-01"
              + " 00:00:00|12:00:00|2|a|7",
          "2|1.5|-1");

  @TempDir Path temp;
  private EmbeddedPostgres server;
  private SparkSession spark;
  private String output;

  @BeforeEach
  void start() throws IOException {
    server = Lineitem.serverIn(temp.resolve("postgres")).start();
    System.setProperty(
        "spark.sql.extensions",
        "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions");
    spark = SparkJob.session();
    output = temp.resolve("lake").toString();
  }

  @AfterEach
  void stop() throws IOException {
    spark.close();
    server.close();
  }

  private void sql(String sql) throws SQLException {
    try (Connection connection = server.getPostgresDatabase().getConnection();
        Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  private void tidemark(String... words) throws Exception {
    List<String> command = new ArrayList<>(List.of("../pipelines/target/tidemark/bin/tidemark"));
    command.addAll(List.of(words));
    command.add("--output=" + output);
    new Timer(1, temp).run(new ProcessBuilder(command));
  }

  private void merge(String... more) throws Exception {
    List<String> words =
        new ArrayList<>(
            List.of(
                "extract",
                "--jdbcUrl=" + server.getJdbcUrl("postgres", "postgres"),
                "--tables=t",
                "--writeMode=merge",
                "--maxConnections=2"));
    words.addAll(List.of(more));
    tidemark(words.toArray(String[]::new));
  }

  private List<String> read(String query) {
    return read("lake/t", query);
  }

  private List<String> read(String folder, String query) {
    spark.read().parquet(temp.resolve(folder).toString()).createOrReplaceTempView("t");
    return ask(query);
  }

  private List<String> ask(String query) {
    return spark.sql(query).collectAsList().stream().map(Row::mkString).toList();
  }

  @Test
  void everyTypeIsReadAsExtractedAndAsRewritten() throws Exception {
    sql(EVERY_TYPE);
    String query = "SELECT " + VALUES + " FROM t WHERE id <= 2 ORDER BY id";
    merge();
    assertThat(read(query)).isEqualTo(EVERY_VALUE);
    assertThat(read("SELECT id FROM t WHERE f > 2"))
        .as("statistics hide no NaN")
        .containsExactly("1");

    // A rewrite of a few rows, then of many, and then of a row group and a few more.
    sql("ALTER TABLE t ADD added int");
    merge();
    assertThat(read(query)).isEqualTo(EVERY_VALUE);
    for (int rows : List.of(5000, 122_880 + 10)) {
      sql(
          "INSERT INTO t (id, label) SELECT g, nullif(g %% 3, 0) FROM generate_series(1, %s) g ON CONFLICT DO NOTHING"
              .formatted(rows));
      merge();
      tidemark("compact");
      assertThat(read(query)).isEqualTo(EVERY_VALUE);
      assertThat(read("SELECT count(*), '|', count(label) FROM t"))
          .containsExactly(rows + "|" + (rows - rows / 3 - 1));
    }
  }

  @Test
  void aHistoryItsSnapshotAndAnEmptyTableAreRead() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, total numeric, changed int); CREATE TABLE empty (id"
            + " int); INSERT INTO t SELECT g, g / 4.0::numeric(2,1), 1 FROM generate_series(1, 900)"
            + " g");
    String[] extract = {
      "extract",
      "--jdbcUrl=" + server.getJdbcUrl("postgres", "postgres"),
      "--tables=*",
      "--lastUpdatedColumn=changed",
      "--maxRowsPerPartition=300"
    };
    tidemark(extract);
    // These changes are read in several ranges, whose files are joined.
    sql("UPDATE t SET total = 0, changed = 2 WHERE id > 100");
    tidemark(extract);
    tidemark("snapshot", "--tables=t", "--to=" + temp.resolve("latest"));

    String byRun =
        "SELECT concat_ws('|', _tidemark_run, count(*), CAST(sum(total) AS double)) FROM t GROUP BY"
            + " _tidemark_run ORDER BY 1";
    assertThat(read(byRun)).containsExactly("1|900|101362.5", "2|800|0.0");
    assertThat(read("latest/t", byRun)).containsExactly("1|100|1262.5", "2|800|0.0");
    assertThat(read("lake/empty", "SELECT count(id) FROM t")).containsExactly("0");
  }

  @Test
  void anIcebergTableIsReadCompactedAndRepaired() throws Exception {
    SparkJob.addIcebergCatalog(spark, output);
    output = "iceberg:" + output;
    sql(
        EVERY_TYPE
            + "; ALTER TABLE t ADD middle numeric(24,3) DEFAULT -7.125; INSERT INTO t (id) SELECT"
            + " generate_series(3, 1000)");
    String values = "SELECT " + VALUES + " FROM lake.t WHERE id <= 2 ORDER BY id";
    String summary =
        "SELECT concat_ws('|', count(*), count(label), sum(id), min(middle)) FROM lake.t";
    merge();
    assertThat(ask(values)).isEqualTo(EVERY_VALUE);
    assertThat(ask("SELECT id FROM lake.t WHERE f > 2"))
        .as("metrics hide no NaN")
        .containsExactly("1");
    String loaded = ask("SELECT snapshot_id FROM lake.t.snapshots").get(0);

    sql("UPDATE t SET label = 'new' WHERE id BETWEEN 11 AND 20; DELETE FROM t WHERE id = 1000");
    merge();
    assertThat(ask(summary)).containsExactly("999|11|499500|-7.125");
    assertThat(ask(summary + " VERSION AS OF " + loaded)).containsExactly("1000|1|500500|-7.125");

    // Spark's compaction changes no row, so the next merge reads only the changes.
    ask("CALL lake.system.rewrite_data_files(table => 't', options => map('rewrite-all', 'true'))");
    sql("UPDATE t SET label = NULL WHERE id = 11; DELETE FROM t WHERE id = 999");
    merge();
    assertThat(ask(summary)).containsExactly("998|10|498501|-7.125");
    assertThat(ask("SELECT count(*) FROM lake.t WHERE _tidemark_run = 3")).containsExactly("1");

    ask("DELETE FROM lake.t WHERE id = 5");
    ask("INSERT INTO lake.t SELECT * FROM lake.t WHERE id = 6");
    merge();
    assertThat(ask(summary)).containsExactly("998|10|498501|-7.125");
    assertThat(ask(values)).isEqualTo(EVERY_VALUE);
  }

  @Test
  void aPartitionedTableOfFormat3InAJdbcCatalogueIsPrunedAndCompacted() throws Exception {
    Map<String, String> catalog =
        Map.of(
            "type",
            "jdbc",
            "uri",
            server.getJdbcUrl("postgres", "postgres"),
            "warehouse",
            output,
            "cache-enabled",
            "false");
    spark.conf().set("spark.sql.catalog.tidemark", "org.apache.iceberg.spark.SparkCatalog");
    catalog.forEach((name, value) -> spark.conf().set("spark.sql.catalog.tidemark." + name, value));
    String[] options = {
      "--catalogProperties=uri=%s;warehouse=%s".formatted(catalog.get("uri"), output),
      "--partitionBy=id:bucket(4)",
      "--icebergFormat=3"
    };
    output = "iceberg:shop";
    sql(EVERY_TYPE + "; INSERT INTO t (id) SELECT generate_series(3, 2000)");
    String table = " FROM tidemark.shop.t";
    String summary = "SELECT concat_ws('|', count(*), count(label), sum(id))" + table;
    merge(options);
    sql("UPDATE t SET label = 'new' WHERE id BETWEEN 11 AND 20; DELETE FROM t WHERE id = 2000");
    merge(options);

    assertThat(ask("SELECT " + VALUES + table + " WHERE id <= 2 ORDER BY id"))
        .isEqualTo(EVERY_VALUE);
    assertThat(ask(summary)).containsExactly("1999|11|1999000");
    assertThat(ask("SELECT DISTINCT file_format" + table + ".delete_files"))
        .containsExactly("PUFFIN");
    assertThat(
            ask(
                "SELECT count(*)"
                    + table
                    + " WHERE _partition.id_bucket_4 <> tidemark.system.bucket(4, id)"))
        .containsExactly("0");
    // The bounds of every large file cover this key, so only the partitions can rule out three of
    // the four.
    Dataset<Row> one = spark.sql("SELECT id" + table + " WHERE id = 1000");
    assertThat(one.collectAsList()).hasSize(1);
    assertThat(
            one.queryExecution()
                .executedPlan()
                .collectLeaves()
                .head()
                .metrics()
                .apply("resultDataFiles")
                .value())
        .isOne();

    // Neither of Spark's compactions changes a row, so the merges read only the changes.
    ask(
        "CALL tidemark.system.rewrite_data_files(table => 'shop.t', options => map('rewrite-all',"
            + " 'true'))");
    sql("UPDATE t SET label = NULL WHERE id = 11; DELETE FROM t WHERE id > 1990");
    merge(options);
    ask(
        "CALL tidemark.system.rewrite_position_delete_files(table => 'shop.t', options =>"
            + " map('rewrite-all', 'true'))");
    sql("DELETE FROM t WHERE id > 1980");
    merge(options);
    assertThat(ask(summary)).containsExactly("1980|10|1961190");
    assertThat(ask("SELECT count(*)" + table + " WHERE _tidemark_run > 2")).containsExactly("1");
  }
}
