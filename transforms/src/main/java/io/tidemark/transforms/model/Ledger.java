package io.tidemark.transforms.model;

import io.tidemark.options.model.Step;
import io.tidemark.transforms.pushdown.MemoryTable;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * What each stage of a model hands to the next. The run travels here, so that no stage has to hold
 * all of it.
 *
 * @param outcomes by the step's position in the model
 * @param cached the memory tables that engines keep ready
 * @param origins for each memory table's name, the targets of the imports that gave it
 * @param joined the results of a join on the runner, which the next stage collects
 */
public record Ledger(
    ModelRun run,
    Map<Integer, StepOutcome> outcomes,
    Map<String, MemoryTable> tables,
    Set<String> cached,
    Map<String, List<String>> origins,
    List<RunnerJoin.Part> joined)
    implements Serializable {
  /** Returns this ledger with the results of a join on the runner. */
  public Ledger with(List<RunnerJoin.Part> parts) {
    return new Ledger(run, outcomes, tables, cached, origins, parts);
  }

  /** Returns why a step must not run, or null. Only earlier stages count. */
  @Nullable String reasonToSkip(Step step) {
    for (Map.Entry<Integer, StepOutcome> earlier : new TreeMap<>(outcomes).entrySet()) {
      Step other = run.model().steps().get(earlier.getKey());
      StepOutcome outcome = earlier.getValue();
      if (outcome.status() == StepOutcome.Status.DONE
          || other.order().compareTo(step.order()) >= 0) {
        continue;
      } else if (other.stops() && outcome.status() != StepOutcome.Status.SKIPPED) {
        return "%s failed, and its onFailure is STOP.".formatted(other.name());
      }
      boolean givesMore = other.work() instanceof Step.Import copy && copy.givesMore();
      for (String table : new TreeSet<>(step.inputs())) {
        boolean failedTarget =
            outcome.tables().stream().anyMatch(report -> report.target().equalsIgnoreCase(table));
        if (!tables.containsKey(table)
            && (other.outputs().contains(table)
                || failedTarget
                || (givesMore && step.needed().contains(table)))) {
          String ended = outcome.status() == StepOutcome.Status.SKIPPED ? "was skipped" : "failed";
          return "It needs %s from %s, which %s.".formatted(table, other.name(), ended);
        }
      }
    }
    return null;
  }
}
