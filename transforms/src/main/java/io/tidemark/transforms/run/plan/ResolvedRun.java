package io.tidemark.transforms.run.plan;

import io.tidemark.transforms.engine.DuckDb;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.run.Conclusion;
import io.tidemark.transforms.run.LiveRun;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.RunListener;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.source.SourceSession;
import java.util.Iterator;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A run whose tables are found and whose snapshot is held. Its plan has no ranges yet. */
public record ResolvedRun(Run run, RunPlan plan) {
  private static final Set<Failure.Kind> RETRIED =
      Set.of(Failure.Kind.TRANSIENT, Failure.Kind.CONTESTED, Failure.Kind.SNAPSHOT_LOST);

  /**
   * Finds the tables, reads their state, takes the snapshot and does the work. It starts over:
   *
   * <ul>
   *   <li>after a transient error, a contested table or the loss of the snapshot, as a retry. Until
   *       the first connection is made, the settings decide whether there are retries;
   *   <li>before and after numbers are measured ({@link NumberInference}), which is not a retry.
   * </ul>
   */
  public static <T> T retrying(
      Supplier<Run> attempts, RunListener listener, Function<ResolvedRun, T> work) {
    Run first = attempts.get();
    Iterator<Run> runs = Stream.iterate(first, earlier -> attempts.get()).iterator();
    AtomicBoolean mayRetry = new AtomicBoolean(first.settings().load().retriesFirstConnection());
    NumberInference numbers = new NumberInference(first);
    Supplier<T> attempt =
        () -> {
          Optional<T> result = Optional.empty();
          while (result.isEmpty()) {
            try {
              result = once(runs.next(), numbers, () -> mayRetry.set(true), work);
            } catch (TidemarkException e) {
              if (!numbers.startsMeasuring(e.failure())) {
                throw mayRetry.get()
                    ? e
                    : new TidemarkException(Failure.Kind.PERMANENT, e.failure().message(), e);
              }
              listener.waiting(e.failure().message());
            }
          }
          return result.get();
        };
    return first.retry().on(RETRIED, attempt, listener::retrying);
  }

  /** Returns nothing if the attempt only measured numbers. */
  private static <T> Optional<T> once(
      Run run, NumberInference numbers, Runnable onConnected, Function<ResolvedRun, T> work) {
    Output output = run.output();
    if (run.purpose() == Purpose.EXTRACT) {
      output.prepareToWrite();
    }
    LiveRun live = run.live();
    AtomicReference<Failure> lost = new AtomicReference<>();
    // With no snapshot to lose, later steps of the same run go on without this connection.
    boolean holds = !run.settings().load().plansOnWorker();
    Consumer<Failure> onLost =
        cause -> {
          lost.set(cause);
          if (holds) {
            live.loseSnapshot(cause);
          }
        };
    try (SourceSession session = run.source().connect(run.id(), onLost)) {
      onConnected.run();
      live.release = session::release;
      RunPlan plan;
      try {
        plan = new Resolver(run, session, output, numbers.extents()).resolve();
      } catch (TidemarkException e) {
        Failure cause = lost.get();
        throw cause == null ? e : new TidemarkException(cause);
      }
      if (run.purpose() == Purpose.EXTRACT) {
        if (run.settings().launch().isInProcess() && plan.mayScanLongForChanges()) {
          DuckDb.loadInBackground();
        }
        live.onTermination(() -> Conclusion.recordTermination(run, plan));
      }
      ResolvedRun resolved = new ResolvedRun(run, plan);
      return numbers.measure(resolved) ? Optional.empty() : Optional.of(work.apply(resolved));
    }
  }

  /** Holds the snapshot until the work returns, even if the run's steps no longer need it. */
  public void keepSnapshot() {
    run.live().release = () -> {};
  }

  /** Returns why the snapshot was lost. A cluster's workers see only that it is gone. */
  public Failure rootCause(Failure seenByWorker) {
    return run.live().rootCause(seenByWorker);
  }
}
