package io.tidemark.transforms.run;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.source.RangeReader;
import java.util.ArrayList;
import java.util.List;

/** Runs the bounds queries. */
public final class RangePlanner {
  private final Run run;

  public RangePlanner(Run run) {
    this.run = run;
  }

  /**
   * Returns the plan with its ranges. Every table gets at least one.
   *
   * @param adopts whether to take over the files of finished ranges; if not, nothing is written
   */
  public RunPlan cut(RunPlan resolved, boolean adopts) {
    List<Range> ranges = new ArrayList<>();
    try (RangeReader reader = run.reader(resolved)) {
      for (int i = 0; i < resolved.tables().size(); i++) {
        ranges.addAll(cut(reader, resolved, i, adopts));
      }
    }
    return resolved.withRanges(ranges);
  }

  private List<Range> cut(RangeReader reader, RunPlan resolved, int index, boolean adopts) {
    Failure contested = resolved.contested().get(resolved.tables().get(index).label());
    if (contested != null) {
      return List.of(Range.failed(index, contested));
    }
    try {
      List<Range> resumed = new Checkpoint(run, resolved, index).resume(reader, adopts);
      return resumed.isEmpty()
          ? run.withRetries(() -> reader.cut(index, resolved.tables().get(index)))
          : resumed;
    } catch (TidemarkException e) {
      return List.of(Range.failed(index, e.failure()));
    }
  }

  /** Returns the query that reads a range. */
  public String describe(RunPlan plan, Range range) {
    try (RangeReader reader = run.reader(plan)) {
      return reader.describe(plan.tables().get(range.table()), range);
    }
  }
}
