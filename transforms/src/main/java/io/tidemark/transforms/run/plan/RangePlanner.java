package io.tidemark.transforms.run.plan;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.run.Checkpoint;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.source.RangeReader;
import java.util.ArrayList;
import java.util.List;

/** Splits tables into ranges with bounds queries, or takes the ranges of an earlier attempt. */
public record RangePlanner(Run run) {
  /**
   * Returns the plan with its ranges. Every table gets at least one.
   *
   * @param adopts whether to take over the files of finished ranges; if not, nothing is written
   */
  public RunPlan split(RunPlan resolved, boolean adopts) {
    List<TablePlan> tables = new ArrayList<>(resolved.tables());
    List<Range> ranges = new ArrayList<>();
    try (RangeReader reader = run.sourceAccess().reader(resolved)) {
      for (int i = 0; i < tables.size(); i++) {
        Failure contested = resolved.contested().get(tables.get(i).label());
        Checkpoint.Resumed resumed =
            contested != null ? null : new Checkpoint(run, resolved, i).resume(reader, adopts);
        if (resumed != null) {
          tables.set(i, tables.get(i).withExtractedAt(resumed.extractedAt()));
          ranges.addAll(resumed.ranges());
        } else if (contested != null) {
          ranges.add(Range.failed(i, contested));
        } else {
          ranges.addAll(split(reader, tables.get(i), i));
        }
      }
    }
    return resolved.with(tables, ranges);
  }

  private List<Range> split(RangeReader reader, TablePlan table, int index) {
    try {
      return run.sourceAccess().withRetries(() -> reader.split(index, table));
    } catch (TidemarkException e) {
      return List.of(Range.failed(index, e.failure()));
    }
  }

  /** Returns the query that reads a range. */
  public String describe(RunPlan plan, Range range) {
    try (RangeReader reader = run.sourceAccess().reader(plan)) {
      return reader.describe(plan.tables().get(range.table()), range);
    }
  }
}
