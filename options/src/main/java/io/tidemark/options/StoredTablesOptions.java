package io.tidemark.options;

import org.apache.beam.sdk.options.Description;
import org.jspecify.annotations.Nullable;

/** Options of {@code compact}. */
public interface StoredTablesOptions extends IcebergOptions {
  @Description("Names or * patterns of folders under --output. Default: all of them.")
  @Nullable String getTables();

  void setTables(String value);
}
