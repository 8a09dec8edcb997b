package io.tidemark.transforms.run;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.change.Snapshot;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Outcome;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.RunRecord;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.target.Target;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The steps of a run within one worker, for work that a graph cannot know of when it is built. */
public final class InlineRun {
  /** What a run planned and did. */
  public record Finished(RunPlan plan, RunRecord record) {}

  private InlineRun() {}

  /** Finds the tables and copies them, unless the run has ended already. */
  public static Finished of(Run described) {
    Run run = described.inThisProcess();
    if (!described.settings().launch().waits()) {
      Leftovers.clearOldNotes(run.output());
    }
    RunRecord earlier = run.notes().record();
    return earlier != null
        ? new Finished(run.plan(), earlier)
        : ResolvedRun.retrying(
            () -> run, run.live().listener, resolved -> of(run, resolved.plan()));
  }

  /**
   * Makes new attempts at a run that has lost its snapshot. They keep the ranges that it finished.
   */
  public static Finished again(Run lost) {
    RunListener listener = lost.live().listener;
    try (Attempts attempts = new Attempts(lost.inThisProcess(), listener)) {
      return ResolvedRun.retrying(
          attempts,
          listener,
          resolved -> {
            Finished finished = of(resolved.run(), resolved.plan());
            resolved.run().notes().forget(finished.record());
            if (finished.record().snapshotLost() != null) {
              throw new TidemarkException(resolved.rootCause(finished.record().snapshotLost()));
            }
            return finished;
          });
    }
  }

  /**
   * Copies some columns of tables that a run has read, as they are now, to one target in a scratch
   * folder, and returns that.
   */
  public static Target copyNow(
      Run earlier, List<TablePlan> tables, TableSchema schema, String scratch) {
    Run run =
        new Run(
            Run.newId(),
            Purpose.EXTRACT,
            earlier.settings().asPlainCopyTo(scratch).inThisProcess(false),
            earlier.stores(),
            earlier.google());
    Map<String, TargetPlan> targets = new HashMap<>();
    List<TablePlan> copies =
        tables.stream()
            .map(
                table ->
                    Verification.copyOf(
                        table,
                        table.spec().withColumns(name -> schema.forSource(name) != null),
                        "now",
                        null,
                        schema,
                        targets))
            .toList();
    try {
      Committer.conclude(
          run,
          of(
                  run,
                  new RunPlan(
                      run.id(),
                      Snapshot.at(0),
                      run.settings().load().readers(),
                      targets,
                      copies,
                      List.of(),
                      Map.of(),
                      List.of()))
              .record());
    } finally {
      LiveRun.remove(run.id());
    }
    return run.output().target("now");
  }

  private static Finished of(Run run, RunPlan resolved) {
    run.notes().launch(resolved);
    try {
      List<CompletableFuture<List<Outcome>>> lanes =
          new Planning(run)
              .lanes(null).stream()
                  .map(
                      lane ->
                          CompletableFuture.supplyAsync(
                              () -> {
                                try (RangeCopier copier = new RangeCopier(run)) {
                                  return lane.stream().map(copier::copy).toList();
                                }
                              },
                              task -> new Thread(task, "tidemark-lane").start()))
                  .toList();
      TargetSteps steps = new TargetSteps(run);
      new Committer(run)
          .commit(
              steps.draft(0, lanes.stream().flatMap(lane -> lane.join().stream()).toList()).stream()
                  .map(steps::rewrite)
                  .toList());
    } catch (TidemarkException e) {
      // Where a table has failed, the record says so.
      if (run.notes().record() == null) {
        throw e;
      }
    }
    return new Finished(run.plan(), requireNonNull(run.notes().record()));
  }
}
