package io.tidemark.transforms.model;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.model.Join;
import io.tidemark.options.model.Step;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.profile.Profiler;
import io.tidemark.transforms.profile.Tolerances;
import io.tidemark.transforms.pushdown.MemoryTable;
import io.tidemark.transforms.pushdown.PushdownEngine;
import io.tidemark.transforms.schema.Column;
import java.util.List;
import java.util.Optional;

/**
 * Runs a model's SQL in DuckDB on tables with no rows, to find what is wrong with it before a run.
 */
public final class DryRun implements AutoCloseable {
  private final ModelRun run;
  private final PushdownEngine engine;

  public DryRun(ModelRun run) {
    this.run = run;
    this.engine = run.open(Step.Engine.DUCKDB);
  }

  /** Takes in the columns that an import would give. */
  public void add(Step step, RunPlan plan) {
    plan.targets()
        .forEach(
            (target, planned) -> {
              List<Column> columns =
                  planned.drift().schema().columns().stream()
                      .filter(
                          column -> column.source() != null || column.equals(Column.SOURCE_TABLE))
                      .toList();
              ImportedTables.namesOf(run.model(), step, plan.tables(), target)
                  .forEach(
                      name -> engine.push(name, new MemoryTable.Files(List.of(), columns), false));
            });
  }

  /**
   * Throws what is wrong with a step. Returns false if it cannot be tried: it is in another
   * engine's SQL, or needs a result that is.
   */
  public boolean check(Step step) {
    run.open(step.engine()).close();
    boolean ownSql =
        step.work() instanceof Join join
            ? (join.on() == null || step.engine().dataset() == null)
            : step.engine().equals(Step.Engine.DUCKDB);
    if (!ownSql
        || step.inputs().stream()
            .anyMatch(
                name ->
                    !engine.exists(name)
                        && run.model().steps().stream()
                            .anyMatch(other -> other.outputs().contains(name)))) {
      return false;
    } else if (step.work() instanceof Step.Profile profile) {
      Profiler.Query query = StepRunner.prepare(profile, engine);
      Optional.ofNullable(profile.limits())
          .ifPresent(
              limits ->
                  new Tolerances("tolerances", limits, List.of(query.empty()))
                      .breaches(query.empty()));
      query.run();
    } else if (step.work() instanceof Join join) {
      engine.join(requireNonNull(step.memoryTable()), join);
    } else {
      engine.query(requireNonNull(step.memoryTable()), ((Step.Sql) step.work()).text());
    }
    return true;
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
