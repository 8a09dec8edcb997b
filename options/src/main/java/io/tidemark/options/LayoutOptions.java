package io.tidemark.options;

import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptions;
import org.jspecify.annotations.Nullable;

/** How Iceberg and BigQuery tables are laid out. */
public interface LayoutOptions extends PipelineOptions {
  @Description(
      "A date or time column, or _PARTITIONTIME for ingestion time, with :hour, :day (default),"
          + " :month or :year. Iceberg also takes any column with :identity or :bucket(N). Several"
          + " candidates may be given.")
  @Nullable String getPartitionBy();

  void setPartitionBy(String value);

  @Description(
      "Up to four columns of each BigQuery table to cluster by. Default: in merge, the key.")
  @Nullable String getClusterBy();

  void setClusterBy(String value);

  @Description(
      "The format of Iceberg tables: 2 (default) with position deletes, or 3 with deletion vectors."
          + " 3 also upgrades an existing table.")
  @Nullable Integer getIcebergFormat();

  void setIcebergFormat(Integer value);
}
