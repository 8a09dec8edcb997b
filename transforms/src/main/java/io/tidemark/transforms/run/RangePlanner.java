package io.tidemark.transforms.run;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Lanes;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.source.RangeReader;
import java.util.ArrayList;
import java.util.List;

/** The first step: runs the bounds queries and deals the ranges into lanes. */
public final class RangePlanner {
  private final Run run;

  public RangePlanner(Run run) {
    this.run = run;
  }

  /** Returns the lanes. The plan is stored once, or a repeat of this step would mix two samples. */
  public List<List<Range>> lanes(RunPlan resolved) {
    RunPlan plan = run.live().plan(() -> run.storeOnce("plan.json", cut(resolved), RunPlan.class));
    run.live().listener.planned(plan);
    return Lanes.deal(plan.ranges(), run.settings().load().readers(), Range::bytes);
  }

  /** Returns the plan with its ranges. Every table gets at least one. Writes nothing. */
  public RunPlan cut(RunPlan resolved) {
    List<Range> ranges = new ArrayList<>();
    try (RangeReader reader = run.source().reader(run.id(), resolved.snapshot())) {
      for (int i = 0; i < resolved.tables().size(); i++) {
        ranges.addAll(cut(reader, i, resolved.tables().get(i)));
      }
    }
    return resolved.withRanges(ranges);
  }

  private List<Range> cut(RangeReader reader, int index, TablePlan table) {
    try {
      return run.withRetries(() -> reader.cut(index, table));
    } catch (TidemarkException e) {
      return List.of(Range.failed(index, e.failure()));
    }
  }

  /** Returns the query that reads a range. */
  public String describe(RunPlan plan, Range range) {
    try (RangeReader reader = run.source().reader(run.id(), plan.snapshot())) {
      return reader.describe(plan.tables().get(range.table()), range);
    }
  }
}
