package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.source.jdbc.Database;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Makes a run let go when one of its locks keeps another session waiting. An ALTER that queues
 * behind us would hold up every later query on that table.
 */
final class LockWatch implements AutoCloseable {
  /** Within a transaction, pg_stat_activity keeps showing what it first showed. */
  static final String REFRESH_ACTIVITY = "SELECT pg_stat_clear_snapshot()";

  private static final long PERIOD_MILLIS = 500;

  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(
          task -> {
            Thread thread = new Thread(task, "tidemark-lock-watch");
            thread.setDaemon(true);
            return thread;
          });

  private final Database holder;
  private final String ours;
  private final BooleanSupplier holdsLocks;
  private final Consumer<Failure> onLost;

  @SuppressWarnings("FutureReturnValueIgnored") // look() reports its own faults.
  LockWatch(Database holder, String runId, BooleanSupplier holdsLocks, Consumer<Failure> onLost) {
    this.holder = holder;
    this.ours =
        "SELECT pid FROM pg_stat_activity WHERE state <> 'idle' AND starts_with(application_name, "
            + POSTGRES.literal(PostgresSource.APPLICATION + runId)
            + ")";
    this.holdsLocks = holdsLocks;
    this.onLost = onLost;
    timer.scheduleWithFixedDelay(this::look, PERIOD_MILLIS, PERIOD_MILLIS, TimeUnit.MILLISECONDS);
  }

  private void look() {
    try {
      holder.execute(REFRESH_ACTIVITY);
      List<Integer> waiting =
          holder.query(
              "SELECT pid FROM pg_locks WHERE NOT granted AND pid NOT IN (%s) AND pg_blocking_pids(pid) && ARRAY(%s)"
                  .formatted(ours, ours),
              row -> row.getInt(1));
      if (waiting.isEmpty()) {
        return;
      }
      boolean endsRun = holdsLocks.getAsBoolean();
      if (endsRun) {
        lose(
            "Session "
                + waiting.get(0)
                + " was waiting for one of this run's locks, so the run let go.");
      }
      // A role may end its own sessions, on whichever machine their readers run.
      holder.execute(
          "SELECT pg_terminate_backend(pid) FROM ("
              + ours
              + ") readers WHERE pid <> pg_backend_pid()");
      if (endsRun) {
        holder.close();
      }
    } catch (TidemarkException e) {
      if (!timer.isShutdown()) {
        lose("The connection that held this run's snapshot failed. " + e.failure().message());
      }
      holder.close();
    }
  }

  private void lose(String reason) {
    timer.shutdown();
    onLost.accept(new Failure(Failure.Kind.SNAPSHOT_LOST, reason));
  }

  @Override
  public void close() {
    timer.shutdown();
  }
}
