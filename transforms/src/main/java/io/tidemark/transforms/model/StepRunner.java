package io.tidemark.transforms.model;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.OptionSet;
import io.tidemark.options.ProfileOptions;
import io.tidemark.options.model.Join;
import io.tidemark.options.model.Step;
import io.tidemark.transforms.beam.NestedRun;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.profile.Profile;
import io.tidemark.transforms.profile.Profiler;
import io.tidemark.transforms.profile.Tolerances;
import io.tidemark.transforms.pushdown.MemoryTable;
import io.tidemark.transforms.pushdown.PushdownEngine;
import io.tidemark.transforms.run.Passes;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.schema.NumberExtent;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs consecutive steps on one worker, with one connection to each engine. Of an import or a join
 * on the runner it does the end.
 */
public final class StepRunner {
  private static final Logger LOG = LoggerFactory.getLogger(StepRunner.class);

  private record Done(
      StepOutcome.Status status, String message, @Nullable Long rows, List<TableReport> tables) {}

  private final ModelRun run;
  private final Ledger before;
  private final Workspace workspace;

  private StepRunner(ModelRun run, Ledger before, Workspace workspace) {
    this.run = run;
    this.before = before;
    this.workspace = workspace;
  }

  /** Takes the positions of the steps in the model. */
  public static Ledger run(List<Integer> steps, Ledger before) {
    ModelRun run = before.run();
    Map<Integer, StepOutcome> outcomes = new HashMap<>(before.outcomes());
    List<Step> all = run.model().steps();
    try (Workspace workspace = new Workspace(before)) {
      StepRunner runner = new StepRunner(run, before, workspace);
      for (int index : steps) {
        Step step = all.get(index);
        if (outcomes.containsKey(index)) {
          step.outputs().forEach(workspace::remove);
          continue;
        }
        String skipped = workspace.ledger(outcomes, name -> false).reasonToSkip(step);
        long started = System.nanoTime();
        Done done =
            skipped != null
                ? new Done(StepOutcome.Status.SKIPPED, skipped, null, List.of())
                : runner.attempt(step, run.runs().get(index));
        if (done.status() != StepOutcome.Status.DONE
            && (skipped != null
                || done.tables().isEmpty()
                || !(step.work() instanceof Step.Import))) {
          step.outputs().forEach(workspace::remove);
        }
        double reading =
            step.work() instanceof Step.Import
                ? done.tables().stream().mapToDouble(TableReport::seconds).max().orElse(0)
                : 0;
        outcomes.put(
            index,
            StepOutcome.of(
                step,
                done.status(),
                done.message(),
                done.rows(),
                reading + Duration.ofNanos(System.nanoTime() - started).toMillis() / 1000.0,
                done.tables()));
        LOG.info("Step {}: {}. {}", step.name(), done.status(), done.message());
      }
      return workspace.ledger(
          outcomes,
          name ->
              IntStream.range(0, all.size())
                  .anyMatch(
                      later ->
                          !outcomes.containsKey(later) && all.get(later).inputs().contains(name)));
    }
  }

  private Done attempt(Step step, @Nullable Run own) {
    try {
      if (step.work() instanceof Step.Import) {
        return finishImport(step, requireNonNull(own));
      }
      return step.work() instanceof Step.Profile profile
          ? retrying(step, () -> profile(step, profile))
          : compute(step, own);
    } catch (RuntimeException e) {
      return new Done(StepOutcome.Status.FAILED, Failure.of(e).message(), null, List.of());
    }
  }

  static <T> T retrying(Step step, Supplier<T> work) {
    return Retry.steady(step.retryCount(), step.retryInterval())
        .on(Set.of(Failure.Kind.TRANSIENT), work, failure -> {});
  }

  private Done finishImport(Step step, Run own) {
    ImportedTables imported = new ImportedTables(run, workspace, step, own);
    Function<Run, RunResult> inline =
        pass ->
            NestedRun.attempts(
                pass,
                own.listener(),
                plan -> ImportedTables.mayNeedSource(run.model(), step, plan),
                imported::add);
    return stored(
        Passes.of(
            own,
            own.listener(),
            pass -> {
              RunResult first =
                  pass.id().equals(own.id()) ? finishFirstPass(step, own, imported) : null;
              return first != null ? first : inline.apply(pass);
            }),
        "",
        null);
  }

  /** Takes in what the pipeline has imported, or returns null if that must be planned again. */
  private @Nullable RunResult finishFirstPass(Step step, Run own, ImportedTables imported) {
    try {
      Failure noted = run.failures().of(own);
      RunResult record =
          (noted == null || SnapshotKeeper.mayHavePlanned(run, own)) ? own.notes().record() : null;
      if (record == null) {
        throw new TidemarkException(
            noted == null ? "The runner returned none of its ranges." : noted.message());
      }
      return (record.snapshotLost() != null
              && (step.retryCount() > 0 || record.snapshotLost().equals(NumberExtent.NEEDED)))
          ? null
          : imported.add(new NestedRun.Finished(own.plan(), record));
    } finally {
      SnapshotKeeper.release(run, own);
    }
  }

  private static Done stored(RunResult record, String message, @Nullable Long rows) {
    return record.succeeded()
        ? new Done(StepOutcome.Status.DONE, message, rows, record.tables())
        : new Done(
            StepOutcome.Status.FAILED,
            record.tables().stream()
                .filter(table -> table.status().isError())
                .map(table -> table.source() + ": " + table.message())
                .collect(joining(" ")),
            rows,
            record.tables());
  }

  private Done compute(Step step, @Nullable Run own) {
    String name = requireNonNull(step.memoryTable());
    String whyOnRunner = run.whyOnRunner(step);
    String message;
    Long rows = null;
    if (whyOnRunner != null) {
      List<RunnerJoin.Part> parts = RunnerJoin.results(before.joined());
      workspace.put(
          name,
          new MemoryTable.Files(
              parts.stream()
                  .flatMap(part -> requireNonNull(part.result()).locations().stream())
                  .toList(),
              requireNonNull(parts.get(0).result()).columns()),
          step.cached());
      message =
          "on the Beam runner, %s, because %s"
              .formatted(requireNonNull(parts.get(0).plan()).describe(), whyOnRunner);
    } else {
      PushdownEngine engine = workspace.engine(step.engine());
      rows =
          retrying(
              step,
              () -> {
                workspace.provide(engine, step.inputs());
                return step.work() instanceof Join join
                    ? engine.join(name, join)
                    : engine.query(name, ((Step.Sql) step.work()).text());
              });
      workspace.putResident(name, engine);
      message = "in " + step.engine().name();
    }
    workspace.noteResult(name);
    // The result may have replaced an input, so a fault from here on must not repeat the query.
    return own == null
        ? new Done(StepOutcome.Status.DONE, message, rows, List.of())
        : stored(
            retrying(step, () -> NestedRun.of(ResultSource.readBy(own, workspace.files(name))))
                .record(),
            message,
            rows);
  }

  private Done profile(Step step, Step.Profile work) {
    PushdownEngine engine = workspace.engine(step.engine());
    workspace.provide(engine, step.inputs());
    Profiler.Query query = prepare(work, engine);
    Tolerances limits =
        work.limits() == null
            ? null
            : new Tolerances("tolerances", work.limits(), List.of(query.empty()));
    Profile profile = query.run();
    List<Tolerances.Breach> breaches = limits == null ? List.of() : limits.breaches(profile);
    return breaches.isEmpty()
        ? new Done(
            StepOutcome.Status.DONE,
            profile.groups().size() > 1
                ? profile.groups().size() + " groups"
                : profile.groups().get(0).measures().stream()
                    .filter(measure -> measure.column() == null)
                    .map(measure -> measure.name() + " " + measure.value())
                    .collect(joining(", ")),
            null,
            List.of())
        : new Done(
            StepOutcome.Status.BREACHED,
            breaches.stream()
                .limit(20)
                .map(
                    breach ->
                        "%s%s is %s, which breaks %s."
                            .formatted(
                                breach.measure(),
                                breach.group().isEmpty() ? "" : " of " + breach.group(),
                                breach.value(),
                                breach.limit()))
                .collect(joining(" ")),
            null,
            List.of());
  }

  static Profiler.Query prepare(Step.Profile work, PushdownEngine engine) {
    Profiler profiler = new Profiler(OptionSet.build(ProfileOptions.class, work.options()));
    Profiler.Query query = profiler.prepare(work.table(), engine.queries(work.table()), null);
    profiler.requireColumnsIn(List.of(query));
    return query;
  }
}
