package io.tidemark.transforms.source;

import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.change.Filter;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One connection that cuts tables into ranges and reads them. */
public interface RangeReader extends AutoCloseable {
  /** How many values could not be taken as they were. */
  record Substitutions(long infinities, long invalidValues) {}

  /** Runs the bounds query. Every row that the plan selects lies in exactly one range. */
  List<Range> cut(int tableIndex, TablePlan table);

  /** Returns the condition for the rows of a table's part that a filter selects. */
  @Nullable String condition(TablePlan table, int part, Filter filter);

  /** One of several pieces of a table that together hold each row once. */
  record Share(int index, int of) {}

  /** Counts the rows of a share of a table, whatever its plan selects. */
  long count(TablePlan table, Share share);

  /** Summarizes the keys of all those rows, by bucket. */
  Map<Long, Buckets.Tally> tally(TablePlan table, Share share, Buckets buckets);

  /** Returns ranges that hold the rows of the given buckets. */
  List<Range> rangesOf(TablePlan table, Buckets buckets, Set<Long> ids);

  /** Returns the query that reads a range, for people to see. */
  String describe(TablePlan table, Range range);

  /** Reads a range into batches whose columns are the plan's fields. */
  Substitutions read(TablePlan table, Range range, Consumer<ColumnBatch> sink);

  @Override
  void close();
}
