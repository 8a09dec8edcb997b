package io.tidemark.transforms.run.read;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Outcome;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.Receipt;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.run.Checkpoint;
import io.tidemark.transforms.run.LiveRun;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.RunListener;
import io.tidemark.transforms.source.Source;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One lane's connection. It drains each range into a staged file, and never throws. */
public final class RangeCopier implements AutoCloseable {
  private static final Failure SKIPPED =
      new Failure(Failure.Kind.SKIPPED, "Not read, because of another failure.");

  private record Extracted(List<Receipt> receipts) {}

  private final Run run;
  private final RunPlan plan;
  private final LiveRun live;
  private final RunListener metrics;
  private final RangeStager stager;
  private final @Nullable Range watchesFrom;
  private Source.@Nullable Watch watch;
  private @Nullable Failure extractorFailure;

  /** Reports this lane's progress to {@code metrics}, as well as to the run's listener. */
  public RangeCopier(Run run, RunListener metrics) {
    this.metrics = metrics;
    this.run = run;
    this.plan = run.plan();
    // On a cluster, an attempt that the runner kills must not fail its table in other lanes.
    this.live = run.settings().launch().isInProcess() ? run.live() : new LiveRun();
    // With no launcher to watch for waiting sessions, the lane that should last longest does.
    LoadSettings load = run.settings().load();
    this.watchesFrom =
        (load.plansOnWorker() && load.maxConnections() > 1)
            ? Collections.max(plan.ranges(), Comparator.comparingLong(Range::bytes))
            : null;
    this.stager = new RangeStager(run);
  }

  public Outcome copy(Range range) {
    Outcome outcome;
    try {
      Failure known = range.failure() != null ? range.failure() : extractorFailure;
      if (known != null) {
        throw new TidemarkException(known);
      }
      Receipt receipt = run.sourceAccess().withRetries(() -> attempt(range), metrics::retrying);
      outcome = Outcome.of(range, receipt);
    } catch (RuntimeException e) {
      outcome = Outcome.of(range, Failure.of(e));
    } catch (OutOfMemoryError e) {
      String message =
          "Java ran out of memory. Raise it, as with JAVA_OPTS=-Xmx2g, or lower --maxConnections.";
      outcome = Outcome.of(range, new Failure(Failure.Kind.PERMANENT, message));
    }
    if (outcome.failure() != null && !SKIPPED.equals(outcome.failure())) {
      live.fail(range.table());
      extractorFailure =
          plan.tables().get(range.table()).spec().isCounted() ? outcome.failure() : null;
    }
    live.listener.finished(outcome);
    metrics.finished(outcome);
    return outcome;
  }

  private Receipt attempt(Range range) {
    requireWanted(range);
    TablePlan table = plan.tables().get(range.table());
    Checkpoint checkpoint = new Checkpoint(run, plan, range.table());
    if (watch == null && range.equals(watchesFrom)) {
      watch = run.source().watch(run.id());
    }
    Receipt earlier = run.settings().launch().isInProcess() ? null : checkpoint.ownReceipt(range);
    if (earlier != null) {
      return earlier;
    }
    AtomicLong rows = new AtomicLong();
    try {
      LongConsumer onRows =
          count -> {
            requireWanted(range);
            rows.addAndGet(count);
            countRows(range, count);
          };
      Receipt receipt =
          table.spec().isCounted()
              ? extracted(onRows).get(plan.ranges().indexOf(range))
              : stager.stage(List.of(work(range)), onRows).get(0);
      checkpoint.save(range, receipt);
      return receipt;
    } catch (RuntimeException e) {
      countRows(range, -rows.get());
      throw e;
    }
  }

  private void countRows(Range range, long rows) {
    live.listener.read(range.table(), rows);
    metrics.read(range.table(), rows);
  }

  private RangeStager.Work work(Range range) {
    TablePlan table = plan.tables().get(range.table());
    return new RangeStager.Work(table, plan.targetOf(table).drift().schema(), range);
  }

  /** One call of an extractor feeds every range, so the first range stores all the receipts. */
  private List<Receipt> extracted(LongConsumer onRows) {
    Supplier<Extracted> extract =
        () -> new Extracted(stager.stage(plan.ranges().stream().map(this::work).toList(), onRows));
    return run.notes().computeOnce("extracted.json", Extracted.class, extract).receipts();
  }

  private void requireWanted(Range range) {
    boolean stops = run.settings().load().onFailure() == LoadSettings.OnFailure.STOP;
    if (live.hasFailed(range.table()) || (stops && live.anyHasFailed())) {
      throw new TidemarkException(SKIPPED);
    }
  }

  @Override
  public void close() {
    stager.close();
    if (watch != null) {
      watch.close();
    }
  }
}
