package io.tidemark.transforms.sink;

import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.schema.TableSpec;
import java.util.List;

/** One stored table: its rows, and the state of each source table that feeds it. */
public interface Target {
  String name();

  /** Returns where a reader finds the rows. */
  String location();

  /** Returns the table as its last commit left it. Changes nothing. */
  TargetState state();

  /** Fails unless a run could commit here, and finishes a commit that was interrupted. */
  void prepareToWrite();

  /** Fails unless the tables can be written as planned. Changes nothing. */
  default void check(TargetPlan plan, TargetState state, List<TableSpec> specs) {}

  StagingFolders staging();

  /** Starts to work out how a run's tables change the given state. */
  TargetWriter writer(
      String runId, TargetPlan plan, TargetState state, List<TableSpec> specs, StagingArea staging);

  CommitLog log();

  TargetReader reader();

  /** Removes rows and state, so that the next run is a first run. Reports on each source. */
  List<TableReport> reset(String runId);

  /** Deletes the replaced rows that are no longer kept for a rollback. A commit does that too. */
  default void clearExpiredTrash() {}
}
