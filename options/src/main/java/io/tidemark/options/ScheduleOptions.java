package io.tidemark.options;

import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptions;
import org.jspecify.annotations.Nullable;

/** How often a process does its work. */
public interface ScheduleOptions extends PipelineOptions {
  @Description("Repeat extract or run this often, such as 10s, in one process until it is stopped.")
  @Nullable String getEvery();

  void setEvery(String value);
}
