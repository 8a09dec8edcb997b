package io.tidemark.transforms.sink;

import static java.util.Objects.requireNonNullElseGet;

import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.fault.BestEffort;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Termination;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.TableReport;
import java.util.List;
import java.util.Optional;
import org.slf4j.LoggerFactory;

/**
 * The one commit protocol: one run's attempt to take the next entry of a target's {@link
 * CommitLog}. It holds no state of its own, so any step may repeat any call.
 *
 * @param expected the last entry when the run planned, or 0 for a new target
 */
public record Transaction(Target target, long expected, String runId) {
  /** Returns the number that the commit is to have. */
  public long number() {
    return expected + 1;
  }

  /** Returns the folder of the output's store in which the run stages its files. */
  public String stagingFolder() {
    return target.staging().folder(expected, runId);
  }

  public StagingArea stagingArea(SqlEngine engine) {
    return new StagingArea(target.staging().store(), stagingFolder(), engine);
  }

  /**
   * Whether other runs have staged files for the same entry. If they are dead, only a commit clears
   * those.
   */
  public boolean hasRivals() {
    return target.staging().plannedAgainst(expected).stream()
        .anyMatch(folder -> !folder.equals(stagingFolder()));
  }

  /** Returns the state that the run planned against, or fails if the target has moved on. */
  public TargetState baseState() {
    TargetState state = target.state();
    if (state.entry() != expected) {
      CommitLog.Entry next = target.log().entry(number());
      throw next != null
          ? new CommitConflictException(target.name(), next.runId())
          : new TidemarkException(
              "The state of %s was deleted while the run was at work."
                  .formatted(target.location()));
    }
    return state;
  }

  /**
   * Stores rows and state together, and makes readers see them. Finding that another try of this
   * run has committed is success. If there is nothing to commit, it records a check and takes no
   * entry.
   *
   * @throws CommitConflictException if another run took the entry, so that nothing was stored
   * @throws CommitStateUnknownException if the run may have committed
   * @throws TidemarkException of the kind {@code UNPUBLISHED} if the run has committed but readers
   *     do not see that yet. With any other kind, nothing was stored
   */
  public void commit(PendingCommit commit) {
    if (commit.rows() instanceof NoChanges) {
      recordCheck(commit);
      return;
    }
    // A commit that is interrupted can leave its table unreadable until the next run.
    Termination.holdOff(
        () -> {
          CommitLog.Entry entry =
              requireNonNullElseGet(target.log().entry(number()), () -> append(commit));
          if (!entry.runId().equals(runId)) {
            throw new CommitConflictException(target.name(), entry.runId());
          }
          publish();
          BestEffort.run(
              "clean up after a commit", () -> target.log().cleanUp(number(), runId, commit));
        });
  }

  /** If another run has committed meanwhile, the rows may have been compared with that run's. */
  private void recordCheck(PendingCommit commit) {
    conflict()
        .ifPresent(
            failure -> {
              throw new TidemarkException(failure);
            });
    Termination.holdOff(() -> target.log().recordCheck(commit.sources()));
    if (!target.staging().store().list(stagingFolder()).isEmpty()) {
      BestEffort.run("clear the staged files", this::abandon);
    }
  }

  /**
   * Returns the entry that has the number afterwards. When appending fails, only the log can say
   * what has happened.
   */
  private CommitLog.Entry append(PendingCommit commit) {
    try {
      target.log().append(number(), runId, commit);
      return new CommitLog.Entry(runId, commit.reports());
    } catch (TidemarkException e) {
      CommitLog.Entry entry;
      try {
        entry = target.log().entry(number());
      } catch (TidemarkException unreadable) {
        LoggerFactory.getLogger(Transaction.class)
            .warn("Could not read the log after a failed commit", unreadable);
        throw e instanceof CommitStateUnknownException ? e : new CommitStateUnknownException(e);
      }
      if (entry == null) {
        throw e;
      }
      return entry;
    }
  }

  private void publish() {
    try {
      target.log().publish(number());
    } catch (TidemarkException e) {
      throw new TidemarkException(
          Failure.Kind.UNPUBLISHED,
          "The run is committed, but readers do not see it yet; the next run finishes it. "
              + e.getMessage(),
          e);
    }
  }

  /**
   * Finishes a commit that an earlier try of this run made, and returns its reports. Returns none
   * if there is no such commit.
   */
  public List<TableReport> recover() {
    CommitLog.Entry entry = target.log().entry(number());
    if (entry == null || !entry.runId().equals(runId)) {
      return List.of();
    }
    publish();
    return entry.reports();
  }

  /** Returns the failure that this run has met if another run took its entry. */
  public Optional<Failure> conflict() {
    return Optional.ofNullable(target.log().entry(number()))
        .map(CommitLog.Entry::runId)
        .filter(winner -> !winner.equals(runId))
        .map(winner -> new CommitConflictException(target.name(), winner).failure());
  }

  /**
   * Deletes what the run has staged, unless it has committed after all. It must not be called while
   * a commit may still take effect.
   */
  public void abandon() {
    CommitLog.Entry entry = target.log().entry(number());
    if (entry == null || !entry.runId().equals(runId)) {
      target.staging().store().delete(stagingFolder());
      target.log().discard(runId);
    }
  }
}
