package io.tidemark.transforms.plan;

import io.tidemark.transforms.fault.TidemarkException;
import java.io.Serializable;

/**
 * The most stored rows that a table may lose in one run.
 *
 * @param reason why there is a limit, and how to lift it
 */
public record DeleteLimit(long allowed, long storedRows, String reason) implements Serializable {
  /** Fails if the table would lose more. */
  public void check(long lost) {
    if (lost > allowed) {
      throw new TidemarkException(
          "This run would remove %s of its %s stored rows, so nothing was committed. %s"
              .formatted(lost, storedRows, reason));
    }
  }
}
