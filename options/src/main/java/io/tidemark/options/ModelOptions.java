package io.tidemark.options;

import org.apache.beam.sdk.options.Description;
import org.jspecify.annotations.Nullable;

/**
 * Options of {@code run} and {@code plan}. With a model, those of {@code extract} are defaults for
 * its steps.
 */
public interface ModelOptions extends ExtractOptions {
  @Description("A YAML file or CSV sheet of steps: local, hdfs://, gs:// or s3://.")
  @Nullable String getModel();

  void setModel(String value);

  @Description("ENDOFDAY or INTRADAY: which of the model's steps run.")
  @Nullable String getMode();

  void setMode(String value);
}
