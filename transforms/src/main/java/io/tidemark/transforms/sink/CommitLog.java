package io.tidemark.transforms.sink;

import io.tidemark.options.Locations;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.store.Store;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A target's numbered commits, on which {@link Transaction} builds the commit protocol. */
public interface CommitLog {
  /** A commit, and the reports of the run that made it. */
  record Entry(String runId, List<TableReport> reports) {}

  /** Creates the file that commits, and returns false if it exists. */
  static boolean createEntry(Store store, String path, byte[] content) {
    try {
      return store.createIfAbsent(path, content);
    } catch (TidemarkException e) {
      // A request to another machine can still arrive. On a local disk, the log shows what has
      // happened.
      throw Locations.isLocal(store.locate(path)) ? e : new CommitStateUnknownException(e);
    }
  }

  /**
   * Returns the failure of a run whose entry the log no longer has. Taking the entry for another
   * run's would have its files deleted.
   */
  static TidemarkException outOfReach(String location) {
    return new TidemarkException(
        "%s has had so many commits since this run began that its own can no longer be told."
            .formatted(location));
  }

  /** Returns the commit with a number, or null if there is none yet. */
  @Nullable Entry entry(long number);

  /**
   * Stores rows and state in one atomic step, provided that the last entry is the one before this
   * number.
   *
   * @throws CommitStateUnknownException if the step got no clear answer
   * @throws TidemarkException if this call has stored nothing, as when the number is taken
   */
  void append(long number, String runId, PendingCommit commit);

  /** Makes readers see a committed entry. Any process may repeat this, even concurrently. */
  void publish(long number);

  /** Removes what a published commit has made obsolete. A later commit makes up for a failure. */
  void cleanUp(long number, String runId, PendingCommit commit);

  /** Removes what a run that will never commit has staged outside its folder. */
  default void discard(String runId) {}

  /** Whether {@link #recordCheck} has room for some states. If not, the run commits them. */
  default boolean canRecordCheck(Map<String, SourceState> sources) {
    return true;
  }

  /** Stores the progress of a run that found nothing to commit. */
  void recordCheck(Map<String, SourceState> sources);

  /** Notes the tables that a run did not commit. */
  void recordFailure(String runId, List<TableReport> failed);

  /** Returns the latest runs, committed or failed, newest first. */
  List<PastRun> history(int limit);
}
