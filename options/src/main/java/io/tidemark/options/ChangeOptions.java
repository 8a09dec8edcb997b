package io.tidemark.options;

import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptions;
import org.jspecify.annotations.Nullable;

/** How changes are found and stored. */
public interface ChangeOptions extends PipelineOptions {
  @Description(
      "A timestamp, date or counter column, or several candidates. Makes runs incremental.")
  @Nullable String getLastUpdatedColumn();

  void setLastUpdatedColumn(String value);

  @Description("Read rows updated on or after this value. A first run leaves older rows out.")
  @Nullable String getLastUpdated();

  void setLastUpdated(String value);

  @Description("Look back this far on each run: a duration such as 15m, or a number for a counter.")
  @Nullable String getLastUpdatedOffset();

  void setLastUpdatedOffset(String value);

  @Description("Read every row once. An incremental table still stores only what differs.")
  @Nullable Boolean getForceFullLoad();

  void setForceFullLoad(Boolean value);

  @Description("append (default with a last-updated column) or overwrite (default without one).")
  @Nullable String getWriteMode();

  void setWriteMode(String value);

  @Description(
      "How often to scan for late and unstamped changes: run (default), a duration, or never.")
  @Nullable String getGuardEvery();

  void setGuardEvery(String value);
}
