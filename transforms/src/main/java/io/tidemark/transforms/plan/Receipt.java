package io.tidemark.transforms.plan;

import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Proof that a range was read to its end.
 *
 * @param file null if the range had no rows
 * @param newestCursorValue the largest stamp that is not in the future
 * @param guardOnly rows that the filter on stamps would not have selected
 * @param edgeKeys whether a key holds a first or last time, which is also what an infinity is
 *     stored as
 * @param startedMillis by the worker's clock, like {@code finishedMillis}
 * @param counter an extractor's new counter, like its message
 */
public record Receipt(
    @Nullable DataFile file,
    @Nullable Long newestCursorValue,
    long guardOnly,
    long infinities,
    long invalidValues,
    long roundedValues,
    boolean edgeKeys,
    long startedMillis,
    long finishedMillis,
    @Nullable String counter,
    @Nullable String message)
    implements Serializable {

  /** Returns the files of the ranges that had rows. */
  public static List<DataFile> files(List<Receipt> receipts) {
    return receipts.stream().map(Receipt::file).filter(Objects::nonNull).toList();
  }

  public long rows() {
    return file == null ? 0 : file.rows();
  }
}
