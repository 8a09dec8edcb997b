package io.tidemark.transforms.run;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Outcome;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.Receipt;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TablePlan;
import java.util.concurrent.atomic.AtomicLong;

/** One lane's connection. It drains each range into a staged file, and never throws. */
public final class RangeCopier implements AutoCloseable {
  private static final Failure SKIPPED =
      new Failure(Failure.Kind.SKIPPED, "Not read, because of another failure.");

  private final Run run;
  private final RunPlan plan;
  private final LiveRun live;
  private final RangeStager stager;

  public RangeCopier(Run run) {
    this.run = run;
    this.plan = run.plan();
    this.live = run.live();
    this.stager = new RangeStager(run);
  }

  public Outcome copy(Range range) {
    Outcome outcome;
    try {
      if (range.failure() != null) {
        throw new TidemarkException(range.failure());
      }
      outcome = Outcome.of(range, run.withRetries(() -> attempt(range)));
    } catch (RuntimeException e) {
      outcome = Outcome.of(range, Failure.of(e));
    } catch (OutOfMemoryError e) {
      outcome =
          Outcome.of(
              range,
              new Failure(
                  Failure.Kind.PERMANENT,
                  "Java ran out of memory. Raise it, as with JAVA_OPTS=-Xmx2g, or lower"
                      + " --maxConnections."));
    }
    if (outcome.failure() != null && !SKIPPED.equals(outcome.failure())) {
      live.fail(range.table());
    }
    live.listener.finished(outcome);
    return outcome;
  }

  private Receipt attempt(Range range) {
    requireWanted(range);
    TablePlan table = plan.tables().get(range.table());
    AtomicLong rows = new AtomicLong();
    try {
      Receipt receipt =
          stager.stage(
              table,
              plan.targetOf(table).drift().schema(),
              range,
              count -> {
                requireWanted(range);
                rows.addAndGet(count);
                live.listener.read(range.table(), count);
              });
      new Checkpoint(run, plan, range.table()).save(range, receipt);
      return receipt;
    } catch (RuntimeException e) {
      live.listener.read(range.table(), -rows.get());
      throw e;
    }
  }

  private void requireWanted(Range range) {
    if (live.hasFailed(range.table())
        || (live.anyHasFailed()
            && run.settings().load().onFailure() == LoadSettings.OnFailure.STOP)) {
      throw new TidemarkException(SKIPPED);
    }
  }

  @Override
  public void close() {
    stager.close();
  }
}
