package io.tidemark.options;

import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptions;
import org.jspecify.annotations.Nullable;

/** Limits on the load on the source, and the handling of errors. */
public interface LoadOptions extends PipelineOptions {
  @Description("The most connections to the source at one time. Default: 8.")
  @Nullable Integer getMaxConnections();

  void setMaxConnections(Integer value);

  @Description("The most rows in one range. By default ranges are sized by bytes, from a sample.")
  @Nullable Long getMaxRowsPerPartition();

  void setMaxRowsPerPartition(Long value);

  @Description("run (default) reads everything from one snapshot; range holds no snapshot.")
  @Nullable String getConsistency();

  void setConsistency(String value);

  @Description(
      "Where the tables are found: launcher (default), or worker as in a template launch, which"
          + " holds no snapshot.")
  @Nullable String getPlanOn();

  void setPlanOn(String value);

  @Description("How many times a transient error is retried. Default: 3.")
  @Nullable Integer getRetryCount();

  void setRetryCount(Integer value);

  @Description("The pause between retries; the first follows at once. Default: 10s.")
  @Nullable String getRetryInterval();

  void setRetryInterval(String value);

  @Description(
      "How long the source and the run wait for each other on a silent connection. Default: 30s.")
  @Nullable String getStallTimeout();

  void setStallTimeout(String value);

  @Description("When a table fails: continue (default) with the others, or stop.")
  @Nullable String getOnFailure();

  void setOnFailure(String value);

  @Description("A limit on what all connections together fetch per second, such as 20MB.")
  @Nullable String getMaxBytesPerSecond();

  void setMaxBytesPerSecond(String value);

  @Description(
      "Rows per fetch, where the source is not PostgreSQL. By default the dialect chooses.")
  @Nullable Integer getFetchSize();

  void setFetchSize(Integer value);
}
