package io.tidemark.benchmarks;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The peer: Spark's JDBC source, written to Parquet. */
public final class SparkJob {
  private SparkJob() {}

  /** Takes the output folder, a row condition, and the JDBC source's options as name=value. */
  public static void main(String[] args) {
    try (SparkSession spark = session()) {
      read(spark, List.of(args).subList(2, args.length)).where(args[1]).write().parquet(args[0]);
    }
  }

  /** Returns the rows of the JDBC source, given its options as name=value. */
  static Dataset<Row> read(SparkSession spark, List<String> given) {
    Map<String, String> options = new HashMap<>();
    for (String option : given) {
      options.put(
          option.substring(0, option.indexOf('=')), option.substring(option.indexOf('=') + 1));
    }
    String predicates = options.remove("predicates");
    DataFrameReader reader = spark.read().format("jdbc").options(options);
    return predicates == null
        ? reader.load()
        : reader.jdbc(
            options.get("url"),
            options.get("dbtable"),
            predicates.split(";", -1),
            new Properties());
  }

  static SparkSession session() {
    return SparkSession.builder()
        .master(System.getProperty("spark.master", "local[*]"))
        .config("spark.ui.enabled", false)
        .config("spark.sql.shuffle.partitions", 8L * Runtime.getRuntime().availableProcessors())
        .config("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
        .config("spark.sql.session.timeZone", "UTC")
        .getOrCreate();
  }

  /** Makes the Iceberg tables of a warehouse readable as {@code lake.TABLE}. */
  static void addIcebergCatalog(SparkSession spark, String warehouse) {
    spark.conf().set("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog");
    spark.conf().set("spark.sql.catalog.lake.type", "hadoop");
    spark.conf().set("spark.sql.catalog.lake.cache-enabled", "false");
    spark.conf().set("spark.sql.catalog.lake.warehouse", warehouse);
  }
}
