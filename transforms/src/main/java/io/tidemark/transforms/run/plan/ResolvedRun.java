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
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A run whose tables are found and whose snapshot is held, for as long as some work lasts. */
public final class ResolvedRun {
  private final Run run;
  private final RunPlan plan;

  public ResolvedRun(Run run, RunPlan plan) {
    this.run = run;
    this.plan = plan;
  }

  /**
   * Finds the tables, reads their state, takes the snapshot and does the work. After a passing
   * fault or the loss of the snapshot, it starts over with the next attempt.
   */
  public static <T> T retrying(
      Supplier<Run> attempts, RunListener listener, Function<ResolvedRun, T> work) {
    Run first = attempts.get();
    Iterator<Run> runs = Stream.iterate(first, earlier -> attempts.get()).iterator();
    AtomicBoolean mayRetry = new AtomicBoolean(first.settings().load().retriesFirstConnection());
    NumberInference numbers = new NumberInference(first);
    return first
        .retry()
        .on(
            Set.of(Failure.Kind.TRANSIENT, Failure.Kind.CONTESTED, Failure.Kind.SNAPSHOT_LOST),
            () -> {
              // An attempt that is spent on the types of numbers is no retry.
              Optional<T> result = Optional.empty();
              while (result.isEmpty()) {
                try {
                  result =
                      once(
                          runs.next(),
                          numbers,
                          () -> mayRetry.set(true),
                          resolved ->
                              numbers.measure(resolved)
                                  ? Optional.empty()
                                  : Optional.of(work.apply(resolved)));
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
            },
            listener::retrying);
  }

  private static <T> T once(
      Run run, NumberInference numbers, Runnable onConnected, Function<ResolvedRun, T> work) {
    Output output = run.output();
    if (run.purpose() == Purpose.EXTRACT) {
      output.prepareToWrite();
    }
    LiveRun live = run.live();
    AtomicReference<Failure> lost = new AtomicReference<>();
    // With no snapshot to lose, later steps of the same run go on without this connection.
    boolean holds = !run.settings().load().plansOnWorker();
    try (SourceSession session =
        run.source()
            .connect(
                run.id(),
                cause -> {
                  lost.set(cause);
                  if (holds) {
                    live.loseSnapshot(cause);
                  }
                })) {
      onConnected.run();
      live.release = session::release;
      RunPlan plan;
      try {
        plan = new Resolver(run, session, output, numbers.extents()).resolve();
      } catch (TidemarkException e) {
        Failure cause = lost.get();
        throw cause == null ? e : new TidemarkException(cause);
      }
      if (run.purpose() == Purpose.EXTRACT
          && run.settings().launch().isInProcess()
          && plan.mayReadChanges()) {
        DuckDb.loadInBackground();
      }
      if (run.purpose() == Purpose.EXTRACT) {
        live.onTermination(() -> Conclusion.recordTermination(run, plan));
      }
      return work.apply(new ResolvedRun(run, plan));
    }
  }

  public Run run() {
    return run;
  }

  /**
   * Holds the snapshot until the work returns, even when the run's own steps have no more use for
   * it.
   */
  public void keepSnapshot() {
    run.live().release = () -> {};
  }

  /** Returns the plan, which has no ranges yet. */
  public RunPlan plan() {
    return plan;
  }

  /** Returns why the snapshot was lost. A cluster's workers see only that it is gone. */
  public Failure rootCause(Failure seenByWorker) {
    return run.live().rootCause(seenByWorker);
  }
}
