package io.tidemark.transforms.sink;

import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.schema.TableSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One stored table: its rows, and the state of each source that feeds it. */
public interface Target {
  /** How much of a target is one source's. */
  record Size(long rows, long bytes) {}

  /**
   * The rows of one source that a reader sees.
   *
   * @param intactFiles how many of the files, from the first, are as they were committed
   */
  record Visible(FileRows rows, int intactFiles) {}

  /** Returns where a reader finds the rows. */
  String location();

  /** Returns the last commit. Changes nothing. */
  TargetState state();

  /** Fails unless a run could commit here, and finishes a commit that was interrupted. */
  void prepareToWrite();

  /** Fails unless the tables can be written as planned. Changes nothing. */
  default void check(TargetPlan plan, TargetState state, List<TableSpec> specs) {}

  /** Returns the most that a MERGE of a table's changes would bill, or null if none would run. */
  default @Nullable Long bytesBilledByMerge(TablePlan table) {
    return null;
  }

  /** Returns the folder of the output's store for one run's files. No reader sees it. */
  String staging(long expected, String runId);

  /**
   * Returns the staging folders of all runs that planned against the same commit and could be
   * resumed.
   */
  List<String> stagings(long expected);

  /** Starts to work out a run's changes to the given state. Several attempts may do so. */
  TargetWriter writer(
      String runId, TargetPlan plan, TargetState state, List<TableSpec> specs, StagingArea staging);

  /**
   * Stores data and state together, if the last commit is still the expected one. Finding this run
   * already committed is success.
   *
   * @throws CommitConflictException if another run got there first, so that nothing was stored
   * @throws TidemarkException otherwise; the commit may or may not have happened
   */
  void commit(long expected, String runId, PendingCommit commit);

  /** Returns the failure that a run has met if another took the entry it planned for. */
  Optional<Failure> conflict(long expected, String runId);

  /** Finishes a commit that an earlier try of this run made, and returns its reports, if any. */
  List<TableReport> finishOwnCommit(long expected, String runId);

  /** Clears a run's staging, unless the run has committed after all. */
  void discard(long expected, String runId);

  /**
   * The table as an earlier commit left it.
   *
   * @param locations where each of its files lies now, by path
   */
  record Earlier(TargetState state, Map<String, String> locations) {}

  /** Returns what an earlier commit left, or fails and says why it cannot be restored. */
  Earlier earlier(long entry);

  /**
   * Takes the rows and the state away, so that the next run is a first run, and returns a report
   * for each source.
   */
  List<TableReport> reset(String runId);

  /** Deletes the replaced rows that are no longer kept for a rollback. A commit does that too. */
  default void clearExpiredTrash() {}

  /** Notes the tables that a run did not commit. */
  void recordFailure(String runId, List<TableReport> failed);

  /** Returns the latest runs, committed or failed, newest first. */
  List<PastRun> history(int limit);

  /** Returns the sizes by source. */
  Map<String, Size> sizes(TargetState state);

  /** Returns a source's rows as files, which it may have to fetch to the scratch folder. */
  Visible visibleRows(TargetState state, String source, Drift drift, StagingArea scratch);

  /** Opens the table to its own engine. */
  TableQueries queries();
}
