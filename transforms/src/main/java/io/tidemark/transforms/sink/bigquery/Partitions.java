package io.tidemark.transforms.sink.bigquery;

import io.tidemark.options.BigQuerySettings;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.schema.Column;
import java.util.List;

/** Time partitions, as BigQuery cuts them. */
public final class Partitions {
  private Partitions() {}

  /**
   * Counts those that some rows fall into. NULLs share one, and so do dates outside 1960 to 2159.
   */
  public static long count(
      SqlEngine engine, FileRows rows, Column column, BigQuerySettings.Unit unit) {
    return engine.queryLong(
        "SELECT count(*) FROM (SELECT DISTINCT CASE WHEN year(%1$s) NOT BETWEEN 1960 AND 2159 THEN 0.5 ELSE epoch(date_trunc('%2$s', %1$s)) END FROM %3$s)"
            .formatted(rows.name(column), unit, rows.sql(engine, List.of(column))));
  }
}
