package io.tidemark.transforms.plan;

import io.tidemark.transforms.fault.Failure;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Rows that one connection reads into one file.
 *
 * @param table a position in {@link RunPlan#tables}
 * @param index its position among the table's ranges
 * @param part a position in the table's parts
 * @param bounds the source's condition for which rows are this range's, or null for all
 * @param span the same bounds taken apart, or null unless the range lies between values of a key
 * @param filter the source's condition for which of those rows are read, or null for all
 * @param rows an estimate, as is {@code bytes}
 * @param rowsBefore how many rows the earlier ranges hold, where the rows are numbered
 * @param kept what an earlier attempt read of it; the filter then selects what has changed since
 * @param failure set on the one range of a table that could not be split, to carry the cause onward
 */
public record Range(
    int table,
    int index,
    int part,
    Kind kind,
    @Nullable String bounds,
    @Nullable Span span,
    @Nullable String filter,
    long rows,
    long bytes,
    long rowsBefore,
    @Nullable Receipt kept,
    @Nullable Failure failure)
    implements Serializable {

  /** What the bounds are made of. */
  public enum Kind {
    WHOLE,
    KEYS,
    PAGES
  }

  /**
   * The names of the columns that a table is split by, and their values as SQL constants. Null is
   * an open end.
   */
  public record Span(
      List<String> columns, @Nullable List<String> lower, @Nullable List<String> upper)
      implements Serializable {}

  public static Range failed(int table, Failure failure) {
    return new Range(table, 0, 0, Kind.WHOLE, null, null, null, 0, 0, 0, null, failure);
  }

  /** Returns a part's only range, of unknown size. */
  public static Range whole(int table, int part, @Nullable String bounds) {
    return new Range(table, part, part, Kind.WHOLE, bounds, null, null, 0, 0, 0, null, null);
  }

  public Range after(long earlierRows) {
    return new Range(
        table, index, part, kind, bounds, span, filter, rows, bytes, earlierRows, kept, failure);
  }

  /** Returns this range for a later attempt. With a receipt, only its changes are read. */
  public Range resumed(int newTable, @Nullable Receipt receipt, @Nullable String catchUp) {
    return receipt == null
        ? new Range(newTable, index, part, kind, bounds, span, null, rows, bytes, 0, null, null)
        // Finding the changes takes about a quarter of the time of reading.
        : new Range(
            newTable, index, part, kind, bounds, span, catchUp, 0, bytes / 4, 0, receipt, null);
  }
}
