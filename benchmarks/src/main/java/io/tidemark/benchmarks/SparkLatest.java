package io.tidemark.benchmarks;

import org.apache.spark.sql.SparkSession;

/** The peer for snapshot and compact: the same work in Spark SQL. */
public final class SparkLatest {
  private static final String COLUMNS =
      "l_orderkey, l_partkey, l_suppkey, l_linenumber, l_quantity, l_extendedprice, l_discount,"
          + " l_tax, l_returnflag, l_linestatus, l_shipdate, l_commitdate, l_receiptdate,"
          + " l_shipinstruct, l_shipmode, l_comment, updated_at, system_timestamp_of_extraction,"
          + " rdbm_record_last_updated";

  /** Ways to write the work. The join knows which run came first, and so avoids a shuffle. */
  enum Query {
    EVERY_ROW("SELECT " + COLUMNS + " FROM history"),
    WINDOW(
        "SELECT "
            + COLUMNS
            + " FROM (SELECT *, row_number() OVER (PARTITION BY l_orderkey, l_linenumber ORDER BY"
            + " system_timestamp_of_extraction DESC) AS age FROM history) WHERE age = 1"),
    BROADCAST_JOIN(
        "SELECT /*+ BROADCAST(later) */ "
            + COLUMNS
            + " FROM history LEFT ANTI JOIN (SELECT l_orderkey AS k1, l_linenumber AS k2,"
            + " max(system_timestamp_of_extraction) AS version FROM history WHERE _tidemark_run > 1"
            + " GROUP BY 1, 2) later ON l_orderkey = k1 AND l_linenumber = k2 AND"
            + " system_timestamp_of_extraction < version");

    final String sql;

    Query(String sql) {
      this.sql = sql;
    }
  }

  private SparkLatest() {}

  /** Takes the history's folder, the output folder, a query's name, and the most files to write. */
  public static void main(String[] args) {
    try (SparkSession spark = SparkJob.session()) {
      spark.read().parquet(args[0]).createOrReplaceTempView("history");
      spark
          .sql(Query.valueOf(args[2]).sql)
          .coalesce(Integer.parseInt(args[3]))
          .write()
          .parquet(args[1]);
    }
  }
}
