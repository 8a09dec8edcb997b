package io.tidemark.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.spark.sql.SparkSession;

/**
 * Times a query on Iceberg tables inside one Spark session, whose start would hide the difference.
 */
public final class SparkQueries {
  private static final int WARM_UP_ROUNDS = 5;
  private static final int ROUNDS = 9;

  private SparkQueries() {}

  /**
   * Takes the file for the report, the warehouse, a select list, its right value, and the tables.
   */
  public static void main(String[] args) throws IOException {
    List<String> tables = List.of(args).subList(4, args.length);
    List<List<Double>> seconds =
        tables.stream().<List<Double>>map(table -> new ArrayList<>()).toList();
    try (SparkSession spark = SparkJob.session()) {
      SparkJob.addIcebergCatalog(spark, args[1]);
      for (int round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
        for (int i = 0; i < tables.size(); i++) {
          long started = System.nanoTime();
          String value =
              spark.sql("SELECT " + args[2] + " FROM lake." + tables.get(i)).first().getString(0);
          seconds.get(i).add((System.nanoTime() - started) / 1e9);
          if (!value.equals(args[3])) {
            throw new IllegalStateException(
                "Wrong rows in " + tables.get(i) + ": " + value + " instead of " + args[3]);
          }
        }
      }
    }
    List<String> report = new ArrayList<>();
    for (int i = 0; i < tables.size(); i++) {
      double median =
          seconds.get(i).stream().skip(WARM_UP_ROUNDS).sorted().toList().get(ROUNDS / 2);
      report.add(String.format(Locale.ROOT, "Spark's query on %s: %.2f s", tables.get(i), median));
    }
    Files.write(Path.of(args[0]), report);
  }
}
