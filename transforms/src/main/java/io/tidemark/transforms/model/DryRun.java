package io.tidemark.transforms.model;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.model.Join;
import io.tidemark.options.model.Step;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.profile.Profiler;
import io.tidemark.transforms.pushdown.MemoryTable;
import io.tidemark.transforms.pushdown.PushdownEngine;
import io.tidemark.transforms.schema.Column;
import java.util.List;
import java.util.Map;

/** Runs a model's SQL in DuckDB on empty tables, to find its mistakes before a run. */
public final class DryRun implements AutoCloseable {
  private final ModelRun run;
  private final PushdownEngine engine;

  public DryRun(ModelRun run) {
    this.run = run;
    this.engine = run.open(Step.Engine.DUCKDB);
  }

  /** Adds an empty table for each memory table that an import would give. */
  public void add(Step step, RunPlan plan) {
    for (Map.Entry<String, TargetPlan> target : plan.targets().entrySet()) {
      List<Column> columns =
          target.getValue().drift().schema().columns().stream()
              .filter(column -> column.source() != null || column.equals(Column.SOURCE_TABLE))
              .toList();
      for (String name :
          ImportedTables.namesOf(run.model(), step, plan.tables(), target.getKey())) {
        engine.push(name, new MemoryTable.Files(List.of(), columns), /* cached= */ false);
      }
    }
  }

  /**
   * Throws what is wrong with a step. Returns false if the step cannot be tried, because it or one
   * of its inputs is written in another engine's SQL.
   */
  public boolean check(Step step) {
    run.open(step.engine()).close();
    boolean isDuckDbSql =
        step.work() instanceof Join join
            ? (join.on() == null || step.engine().dataset() == null)
            : step.engine().equals(Step.Engine.DUCKDB);
    if (!isDuckDbSql || step.inputs().stream().anyMatch(this::isUntriedResult)) {
      return false;
    } else if (step.work() instanceof Step.Profile profile) {
      Profiler.Query query = StepRunner.prepare(profile, engine);
      StepRunner.tolerances(profile, query).breaches(query.empty());
      query.run();
    } else {
      StepRunner.query(step, engine);
    }
    return true;
  }

  private boolean isUntriedResult(String name) {
    return !engine.exists(name)
        && run.model().steps().stream().anyMatch(step -> step.outputs().contains(name));
  }

  /** Returns the result of a step that was tried, which has no rows. */
  public MemoryTable.Files resultOf(Step step) {
    return new MemoryTable.Files(
        List.of(),
        engine.queries(requireNonNull(step.memoryTable())).fields().stream()
            .map(field -> new Column(field.name(), requireNonNull(field.type()), field.name()))
            .toList());
  }

  @Override
  public void close() {
    engine.close();
  }
}
