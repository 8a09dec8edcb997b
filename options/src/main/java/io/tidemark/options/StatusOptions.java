package io.tidemark.options;

import org.apache.beam.sdk.options.Description;
import org.jspecify.annotations.Nullable;

/** Options of {@code status}. */
public interface StatusOptions extends OutputOptions {
  @Description("Exit with code 3 if a table's last good run is older than this, such as 26h.")
  @Nullable String getMaxAge();

  void setMaxAge(String value);
}
