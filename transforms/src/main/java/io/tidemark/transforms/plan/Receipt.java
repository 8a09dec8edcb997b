package io.tidemark.transforms.plan;

import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Proof that a range was read to its end.
 *
 * @param file null if the range had no rows
 * @param newestCursorValue the largest cursor value that is not in the future
 * @param guardOnly rows that the filter on the cursor alone would have missed
 * @param edgeKeys whether a key holds the first or last possible time, as which an infinity is also
 *     stored
 * @param startedMillis by the worker's clock, like {@code finishedMillis}
 * @param counter an extractor's new counter
 * @param message an extractor's message for the report
 * @param rowsInBounds how many rows the range has before its filter, or null if they were not
 *     counted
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
    @Nullable String message,
    @Nullable Long rowsInBounds)
    implements Serializable {

  /** Returns the files of the ranges that had rows. */
  public static List<DataFile> files(List<Receipt> receipts) {
    return receipts.stream().map(Receipt::file).filter(Objects::nonNull).toList();
  }

  /** Returns how many rows the table has, if each of its ranges was counted, or else null. */
  public static @Nullable Long rowsInTable(List<Receipt> receipts) {
    List<Long> counts =
        receipts.stream().map(Receipt::rowsInBounds).filter(Objects::nonNull).toList();
    return counts.size() < receipts.size()
        ? null
        : counts.stream().mapToLong(Long::longValue).sum();
  }

  public long rows() {
    return file == null ? 0 : file.rows();
  }
}
