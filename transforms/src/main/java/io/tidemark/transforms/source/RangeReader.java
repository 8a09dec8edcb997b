package io.tidemark.transforms.source;

import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.incremental.Filter;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.Removals;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One connection that splits tables into ranges and reads them. */
public interface RangeReader extends AutoCloseable {
  /** A range, and what takes its batches, whose columns are the plan's fields. */
  record Request(TablePlan table, Range range, Consumer<ColumnBatch> sink) {}

  /**
   * What reading a range gave, besides its rows.
   *
   * @param counter an extractor's new counter, or null
   * @param message an extractor's message, or null
   * @param rowsInBounds how many rows the range has before its filter, or null if they were not
   *     counted
   */
  record Summary(
      long infinities,
      long invalidValues,
      long roundedValues,
      @Nullable String counter,
      @Nullable String message,
      @Nullable Long rowsInBounds) {
    public Summary(
        long infinities,
        long invalidValues,
        long roundedValues,
        @Nullable String counter,
        @Nullable String message) {
      this(infinities, invalidValues, roundedValues, counter, message, null);
    }

    public Summary counting(long rows) {
      return new Summary(infinities, invalidValues, roundedValues, counter, message, rows);
    }
  }

  /** One of several pieces of a table that together hold each row once. */
  record Share(int index, int of) {}

  /** Queries on all of a table's keys, for a source that finds changes with a filter. */
  interface KeyQueries {
    long count(Share share);

    /** Returns a checksum of the keys in each bucket, or null if the source cannot compute one. */
    @Nullable Map<Long, Buckets.Checksum> checksums(Share share, Buckets buckets);

    /** Returns ranges that hold a share of the rows of the given buckets. */
    List<Range> rangesOf(Share share, Buckets buckets, Set<Long> ids);

    /**
     * Returns ranges that hold the rows of keys that are given as texts, or null if a text might
     * not mean the same value as a constant.
     */
    @Nullable List<Range> rangesOf(List<List<@Nullable String>> keys);
  }

  /** Splits a table into ranges. Every row that the plan selects lies in exactly one range. */
  List<Range> split(int tableIndex, TablePlan table);

  /** Returns the query that reads a range, for people to see. */
  String describe(TablePlan table, Range range);

  /** Reads the ranges. Only an extractor is given several, since one call of it feeds them all. */
  List<Summary> read(List<Request> requests);

  /** Returns the condition for the rows of a table's part that a filter selects. */
  default @Nullable String condition(TablePlan table, int part, Filter filter) {
    throw new UnsupportedOperationException("This source has no filters.");
  }

  /**
   * Fails if two keys would be stored as one, because one has an infinite time and the other has
   * the time that stands for infinity.
   */
  default void requireDistinctKeys(TablePlan table) {}

  /**
   * Counts the rows that a filter selects as a user would, with no ranges. Returns null if the rows
   * that are read are not the source's own.
   */
  default @Nullable Long countPlainly(TablePlan table, @Nullable Filter filter) {
    return null;
  }

  /**
   * Whether the source can show that fewer than the given number of rows have left a table since an
   * earlier reading of its counter.
   */
  default boolean provesFewerRemovals(TablePlan table, Removals since, long rows) {
    return false;
  }

  default KeyQueries keyQueries(TablePlan table) {
    throw new UnsupportedOperationException("This source has no filters.");
  }

  @Override
  default void close() {}
}
