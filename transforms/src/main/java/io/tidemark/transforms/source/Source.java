package io.tidemark.transforms.source;

import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.incremental.Snapshot;
import io.tidemark.transforms.plan.TablePlan;
import java.util.function.Consumer;

/** Somewhere rows come from. Every fault is a {@link TidemarkException} or a bad option. */
public interface Source {
  /**
   * Opens the connection that finds a run's tables and holds its snapshot.
   *
   * @param onLost told if the snapshot ends before the session is closed
   */
  SourceSession connect(String runId, Consumer<Failure> onLost);

  /** A connection that ends a run's reads when they keep another session waiting. */
  interface Watch extends AutoCloseable {
    @Override
    void close();
  }

  /** Starts to watch over a run that has no session. */
  default Watch watch(String runId) {
    return () -> {};
  }

  /** Returns the source of the rows as they are before a user's transform. */
  default Source plain() {
    return this;
  }

  /** Returns the plan by which {@link #plain} reads the rows of a table. */
  default TablePlan plain(TablePlan table) {
    return table;
  }

  /**
   * Returns what takes a batch of {@link #plain}, and passes this source's rows on to a sink at
   * once.
   */
  default Consumer<ColumnBatch> transforming(TablePlan table, Consumer<ColumnBatch> sink) {
    return sink;
  }

  /** Returns a reader, which connects when it is first used and again after a fault. */
  RangeReader reader(String runId, Snapshot snapshot, Throttle throttle);
}
