package io.tidemark.options;

import org.apache.beam.sdk.options.Description;
import org.jspecify.annotations.Nullable;

/** Options of {@code snapshot}. */
public interface SnapshotOptions extends StoredTablesOptions {
  @Description("The directory that gets one folder per table, with the latest row of each key.")
  @Nullable String getTo();

  void setTo(String value);

  @Description("Leave out the versions whose last-updated value is after this date or time.")
  @Nullable String getAsOf();

  void setAsOf(String value);
}
