package io.tidemark.options;

import org.apache.beam.sdk.options.Description;
import org.jspecify.annotations.Nullable;

/** Options of {@code rollback}. */
public interface RollbackOptions extends ResetOptions {
  @Description(
      "Undo every commit after the one with this number, which status shows. Default: undo the last"
          + " commit.")
  @Nullable Long getToRun();

  void setToRun(Long value);
}
