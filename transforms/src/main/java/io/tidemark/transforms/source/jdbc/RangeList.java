package io.tidemark.transforms.source.jdbc;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.schema.SourceColumn;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The ranges of one table. A part's first and last range are open-ended, so poor bounds give uneven
 * ranges but never lose a row.
 */
public final class RangeList {
  /** Below this, a second range costs more than it saves. */
  public static final long SMALL_BYTES = 8L << 20;

  public static final int MAX_RANGES = 100_000;
  private static final long RANGE_BYTES = 160L << 20;

  private final Dialect dialect;
  private final int tableIndex;
  private final LoadSettings load;
  private final List<Range> ranges = new ArrayList<>();

  public RangeList(Dialect dialect, int tableIndex, LoadSettings load) {
    this.dialect = dialect;
    this.tableIndex = tableIndex;
    this.load = load;
  }

  public List<Range> all() {
    return ranges;
  }

  /** Returns how many ranges suit a size. */
  public int countFor(long bytes) {
    long bySize = (bytes + RANGE_BYTES - 1) / RANGE_BYTES;
    long evenRounds = (bySize + load.readers() - 1) / load.readers() * load.readers();
    return (int) Math.max(1, Math.min(Math.min(evenRounds, bytes / SMALL_BYTES), MAX_RANGES / 2));
  }

  /**
   * Adds a part as one range. If there is a limit on rows per range, it counts the rows and fails
   * if they exceed the limit.
   */
  public void addWhole(
      int part, @Nullable String filter, long rows, long bytes, LongSupplier exactRows) {
    Long ceiling = load.maxRowsPerRange();
    if (ceiling != null && exactRows.getAsLong() > ceiling) {
      throw new TidemarkException(
          "It has more rows than --maxRowsPerPartition, and no key to split them by. Give"
              + " --primaryKeys, or leave that limit out.");
    }
    add(part, Range.Kind.WHOLE, null, null, filter, rows, bytes);
  }

  /**
   * Adds the ranges between the bounds, and one for NULLs if there may be any. A bound has values
   * for the first columns of the order.
   */
  public void addBetween(
      int part,
      Range.Kind kind,
      List<SourceColumn> order,
      @Nullable String filter,
      List<List<String>> found,
      long rows,
      long bytes) {
    List<List<String>> bounds = found.stream().distinct().toList();
    List<SourceColumn> used = bounds.isEmpty() ? order : order.subList(0, bounds.get(0).size());
    List<String> nullable =
        used.stream().filter(column -> !column.notNull()).map(SourceColumn::sql).toList();
    if (bounds.isEmpty() && nullable.isEmpty()) {
      add(part, Range.Kind.WHOLE, null, null, filter, rows, bytes);
      return;
    }
    int count = bounds.size() + 1;
    List<String> names = used.stream().map(SourceColumn::name).toList();
    String notNull = nullable.isEmpty() ? null : Conditions.notNull(nullable);
    for (int i = 0; i < count; i++) {
      List<String> lower = i == 0 ? null : bounds.get(i - 1);
      List<String> upper = i == bounds.size() ? null : bounds.get(i);
      String between = Conditions.between(dialect, SourceColumn.sqlOf(used), lower, upper);
      Range.Span span = new Range.Span(names, lower, upper);
      add(part, kind, Conditions.and(between, notNull), span, filter, rows / count, bytes / count);
    }
    if (!nullable.isEmpty()) {
      add(part, kind, dialect.anyIsNull(nullable), null, filter, 0, 0);
    }
  }

  private void add(
      int part,
      Range.Kind kind,
      @Nullable String bounds,
      Range.@Nullable Span span,
      @Nullable String filter,
      long rows,
      long bytes) {
    if (ranges.size() == MAX_RANGES) {
      throw new TidemarkException(
          "It would be split into more than %s ranges. Raise --maxRowsPerPartition, or leave it out."
              .formatted(MAX_RANGES));
    }
    int index = ranges.size();
    ranges.add(
        new Range(tableIndex, index, part, kind, bounds, span, filter, rows, bytes, 0, null, null));
  }
}
