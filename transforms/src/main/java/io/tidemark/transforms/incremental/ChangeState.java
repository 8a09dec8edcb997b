package io.tidemark.transforms.incremental;

import io.tidemark.transforms.schema.Removals;
import io.tidemark.transforms.schema.Stamp;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * What a table's next run must know. Stamps are kept as text.
 *
 * @param basis what the rest is valid for; see {@link Basis}
 * @param watermark the largest stamp that was read and was not in the future
 * @param settled without the guard: no row below this stamp can still appear
 * @param candidate the stamp that will be settled next
 * @param guard the last run that looked at every row
 * @param notBefore rows stamped earlier were left out on purpose
 * @param comparedAt the source's clock when every row was last read, in microseconds
 */
public record ChangeState(
    Basis basis,
    @Nullable String watermark,
    @Nullable String settled,
    @Nullable Candidate candidate,
    @Nullable Guard guard,
    @Nullable String notBefore,
    @Nullable Long comparedAt)
    implements Serializable {

  /** A stamp, and the transactions that might yet commit a smaller one. */
  public record Candidate(String stamp, OpenTransactions waitingFor) implements Serializable {}

  /** The transaction ids and the clock of a snapshot, and the table's removals just before it. */
  public record Guard(long oldestOpen, long next, long clock, @Nullable Removals removals)
      implements Serializable {}

  /** Returns a state that holds at most a watermark. */
  public static ChangeState of(Basis basis, @Nullable String watermark) {
    return new ChangeState(basis, watermark, null, null, null, null, null);
  }

  /** Returns the state after an extractor has given a counter. */
  public ChangeState withCounter(@Nullable String counter) {
    return counter == null ? this : of(basis, counter);
  }

  /** Returns the state after a run has read the given stamp. */
  public ChangeState afterReading(@Nullable Stamp stamp, @Nullable Long newest) {
    if (stamp == null
        || newest == null
        || !stamp.isBound(newest)
        || (watermark != null && stamp.parse(watermark) >= newest)) {
      return this;
    }
    return new ChangeState(
        basis, stamp.format(newest), settled, candidate, guard, notBefore, comparedAt);
  }
}
