package io.tidemark.benchmarks;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;

/**
 * The peer for a merge: Spark keeps an Iceberg table equal to its source, with position deletes.
 */
public final class SparkMerge {
  private SparkMerge() {}

  /**
   * Takes the table, its key columns, the warehouse, the condition for the changed rows or {@code
   * true} for a first load, and the JDBC source's options.
   */
  public static void main(String[] args) {
    System.setProperty(
        "spark.sql.extensions",
        "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions");
    try (SparkSession spark = SparkJob.session()) {
      SparkJob.addIcebergCatalog(spark, args[2]);
      SparkJob.read(spark, List.of(args).subList(4, args.length)).createOrReplaceTempView("source");
      String table = "lake." + args[0];
      if (args[3].equals("true")) {
        spark.sql(
            "CREATE TABLE %s USING iceberg TBLPROPERTIES ('write.merge.mode' = 'merge-on-read', 'write.delete.mode' = 'merge-on-read', 'write.parquet.compression-codec' = 'snappy') AS TABLE source"
                .formatted(table));
        return;
      }
      String sameKey =
          Stream.of(args[1].split(",", -1))
              .map(column -> "t.%1$s = s.%1$s".formatted(column))
              .collect(joining(" AND "));
      spark.sql(
          "MERGE INTO %s t USING (SELECT * FROM source WHERE %s) s ON %s WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
              .formatted(table, args[3], sameKey));
      spark.sql(
          "DELETE FROM %s t WHERE NOT EXISTS (SELECT 1 FROM source s WHERE %s)"
              .formatted(table, sameKey));
    }
  }
}
