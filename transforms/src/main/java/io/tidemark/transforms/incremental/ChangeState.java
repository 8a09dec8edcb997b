package io.tidemark.transforms.incremental;

import io.tidemark.transforms.schema.Cursor;
import io.tidemark.transforms.schema.Removals;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * What a table's next run must know. Last-updated values are kept as text.
 *
 * @param fingerprint what the rest is valid for; see {@link SourceFingerprint}
 * @param watermark the largest last-updated value that was read and was not in the future
 * @param settled without the guard: no row below this last-updated value can still appear
 * @param candidate the last-updated value that will be settled next
 * @param guard the last run that looked at every row
 * @param notBefore rows with an earlier last-updated value were left out on purpose
 * @param comparedAt the source's clock when every row was last read, in microseconds
 */
public record ChangeState(
    SourceFingerprint fingerprint,
    @Nullable String watermark,
    @Nullable String settled,
    @Nullable Candidate candidate,
    @Nullable Guard guard,
    @Nullable String notBefore,
    @Nullable Long comparedAt)
    implements Serializable {

  /** A last-updated value, and the transactions that might yet commit a smaller one. */
  public record Candidate(String cursor, OpenTransactions waitingFor) implements Serializable {}

  /** The transaction ids and the clock of a snapshot, and the table's removals just before it. */
  public record Guard(long oldestOpen, long next, long clock, @Nullable Removals removals)
      implements Serializable {}

  /** Returns a state that holds at most a watermark. */
  public static ChangeState of(SourceFingerprint fingerprint, @Nullable String watermark) {
    return new ChangeState(fingerprint, watermark, null, null, null, null, null);
  }

  /** Returns this state as the next run starts from it. */
  ChangeState carried(SourceFingerprint now, @Nullable Guard guard, @Nullable String notBefore) {
    return new ChangeState(now, watermark, settled, candidate, guard, notBefore, comparedAt);
  }

  ChangeState withSettled(@Nullable String settled, @Nullable Candidate candidate) {
    return new ChangeState(
        fingerprint, watermark, settled, candidate, guard, notBefore, comparedAt);
  }

  /** Returns the state after an extractor has given a counter. */
  public ChangeState withCounter(@Nullable String counter) {
    return counter == null ? this : of(fingerprint, counter);
  }

  /** Returns the state after a run has read the given last-updated value. */
  public ChangeState afterReading(@Nullable Cursor cursor, @Nullable Long newest) {
    if (cursor == null
        || newest == null
        || !cursor.isBound(newest)
        || (watermark != null && cursor.parse(watermark) >= newest)) {
      return this;
    }
    return new ChangeState(
        fingerprint, cursor.format(newest), settled, candidate, guard, notBefore, comparedAt);
  }

  /**
   * Returns this state with the progress of another: how far, and in which life of the server, the
   * source has been looked at.
   */
  public ChangeState withProgressOf(ChangeState other) {
    return new ChangeState(
        fingerprint.onServerOf(other.fingerprint),
        other.watermark,
        other.settled,
        other.candidate,
        other.guard,
        notBefore,
        other.comparedAt);
  }

  /** Returns a state that holds this one's progress, and nothing about the table. */
  public ChangeState progress() {
    return of(SourceFingerprint.NONE, null).withProgressOf(this);
  }
}
