package io.tidemark.transforms.source;

import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import java.util.List;
import java.util.function.Consumer;

/** One connection that cuts tables into ranges and reads them. */
public interface RangeReader extends AutoCloseable {
  /** How many values could not be taken as they were. */
  record Substitutions(long infinities, long invalidValues) {}

  /** Runs the bounds query. Every row that the plan selects lies in exactly one range. */
  List<Range> cut(int tableIndex, TablePlan table);

  /** Returns the query that reads a range, for people to see. */
  String describe(TablePlan table, Range range);

  /** Reads a range into batches whose columns are the plan's fields. */
  Substitutions read(TablePlan table, Range range, Consumer<ColumnBatch> sink);

  @Override
  void close();
}
