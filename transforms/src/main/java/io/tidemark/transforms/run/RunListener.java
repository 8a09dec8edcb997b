package io.tidemark.transforms.run;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.plan.Outcome;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TableReport;

/** Receives a run's progress, on any thread of the process that does the work. */
public interface RunListener {
  RunListener NONE = new RunListener() {};

  default void planned(RunPlan plan) {}

  /** Rows were read; a negative count takes back those of a range that failed. */
  default void read(int table, long rows) {}

  default void finished(Outcome outcome) {}

  /** A stored table is no longer in the source. */
  default void dropped(TableReport table) {}

  /** A transient error is about to be retried. */
  default void retrying(Failure failure) {}

  /** The run is waiting or repeating work, and the line says why. */
  default void waiting(String line) {}
}
