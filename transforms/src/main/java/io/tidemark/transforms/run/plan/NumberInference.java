package io.tidemark.transforms.run.plan;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.schema.NumberExtent;
import java.util.HashMap;
import java.util.Map;

/**
 * Lets a run's attempts find the types of numbers that declare no precision, with no extra read in
 * the usual case.
 *
 * <ol>
 *   <li>The first attempt guesses each type, and ends at a value that does not fit.
 *   <li>The next one only measures the values. A run that cannot start over begins here.
 *   <li>The last one reads them with the types that they need.
 * </ol>
 */
final class NumberInference {
  private final Map<String, Map<String, NumberExtent>> extents = new HashMap<>();
  private boolean measures;

  NumberInference(Run run) {
    this.measures = run.settings().load().plansOnWorker() && run.purpose() != Purpose.PLAN;
  }

  /** Returns what has been measured so far, by table label and column. */
  Map<String, Map<String, NumberExtent>> extents() {
    return extents;
  }

  /** Measures the values if that was asked for. Returns whether the plan is now out of date. */
  boolean measure(ResolvedRun resolved) {
    Map<String, Map<String, NumberExtent>> found =
        measures ? NumberScan.of(resolved.run(), resolved.plan()) : Map.of();
    extents.putAll(found);
    return !found.isEmpty();
  }

  /** Returns whether a failure is the first to ask for the values to be measured. */
  boolean startsMeasuring(Failure failure) {
    boolean starts = !measures && failure.equals(NumberExtent.NEEDED);
    measures |= starts;
    return starts;
  }
}
