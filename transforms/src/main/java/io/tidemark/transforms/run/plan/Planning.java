package io.tidemark.transforms.run.plan;

import io.tidemark.options.BadOptionException;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Lanes;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.run.Checkpoint;
import io.tidemark.transforms.run.Conclusion;
import io.tidemark.transforms.run.Leftovers;
import io.tidemark.transforms.run.Refusal;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.RunFiles;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The first step: finds the tables unless the launcher has, and deals their ranges into lanes. */
public final class Planning {
  private record Job(@Nullable String id) {}

  private final Run run;
  private final RunFiles notes;

  public Planning(Run run) {
    this.run = run;
    this.notes = run.notes();
  }

  /**
   * Returns the lanes. The plan is stored once, or a repeat of this step would mix two samples.
   *
   * @param jobId what the runner calls the job, if it says
   */
  public List<List<Range>> lanes(@Nullable String jobId) {
    RunPlan resolved = null;
    if (run.settings().launch().isTemplate()) {
      requireFirstLaunch(jobId);
    } else {
      RunFiles.Launched launched = run.live().launched;
      resolved =
          (launched != null ? launched : notes.require(RunFiles.LAUNCH, RunFiles.Launched.class))
              .resolved();
    }
    if (!run.settings().launch().waits()) {
      Leftovers.clearOldNotes(run.output());
    }
    RunPlan plan = plan(resolved);
    RunResult unread = Conclusion.resultIfNothingIsToBeRead(run, plan);
    if (unread != null) {
      Conclusion.conclude(run, notes.storeOnce(RunFiles.RECORD, unread, RunResult.class));
    }
    plan.rangesByTable().forEach((table, ranges) -> new Checkpoint(run, plan, table).save(ranges));
    run.live().listener.planned(plan);
    return Lanes.deal(plan.ranges(), plan.readers(), Range::bytes);
  }

  /** A classic template carries one run's id, and would find that run committed ever after. */
  private void requireFirstLaunch(@Nullable String jobId) {
    if (!Objects.equals(jobId, notes.storeOnce("job.json", new Job(jobId), Job.class).id())) {
      throw new TidemarkException(
          "This job's description has been run before. Launch the Flex Template, which writes a new"
              + " one each time.");
    }
  }

  private RunPlan plan(@Nullable RunPlan resolved) {
    try {
      // A worker that cannot obtain the password says so once, rather than for every table.
      if (!run.settings().launch().isInProcess()) {
        run.endpoints().requireCredentials(run);
      }
      return run.live()
          .plan(
              () -> {
                RunPlan stored = notes.read(RunFiles.PLAN, RunPlan.class);
                return stored != null
                    ? stored
                    : notes.storeOnce(
                        RunFiles.PLAN,
                        resolved != null
                            ? new RangePlanner(run).split(resolved, true)
                            : resolveAndSplit(),
                        RunPlan.class);
              });
    } catch (TidemarkException | BadOptionException e) {
      notes.refuse(e);
      Conclusion.report(run, Refusal.of(e));
      throw e;
    }
  }

  /** The session stays open meanwhile, to watch for sessions that wait on the bounds queries. */
  private RunPlan resolveAndSplit() {
    return ResolvedRun.retrying(
        () -> run,
        run.live().listener,
        resolved -> new RangePlanner(run).split(resolved.plan(), true));
  }
}
