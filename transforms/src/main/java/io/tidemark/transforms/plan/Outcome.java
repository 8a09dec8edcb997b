package io.tidemark.transforms.plan;

import io.tidemark.transforms.fault.Failure;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** What became of a range: a receipt or a failure. */
public record Outcome(int table, int range, @Nullable Receipt receipt, @Nullable Failure failure)
    implements Serializable {

  public static Outcome of(Range range, Receipt receipt) {
    return new Outcome(range.table(), range.index(), receipt, null);
  }

  public static Outcome of(Range range, Failure failure) {
    return new Outcome(range.table(), range.index(), null, failure);
  }
}
