package io.tidemark.transforms.incremental;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * The instant of the source that a run reads.
 *
 * @param id lets other connections see the same instant; null if none is held
 * @param clock the source's time, in microseconds since 1970
 * @param history names the line of events that transaction ids count; a failover starts another
 * @param serverStart changes when the server starts or recovers from a crash, after which commits
 *     may be gone. If it is a number, it is that time in microseconds. Null if it is not known
 * @param oldestOpen every transaction below this id had ended
 * @param next no transaction from this id on had ended
 */
public record Snapshot(
    @Nullable String id,
    long clock,
    String history,
    @Nullable String serverStart,
    long oldestOpen,
    long next)
    implements Serializable {
  /** Returns the instant of a source that has neither snapshots nor a history. */
  public static Snapshot at(long clock) {
    return new Snapshot(null, clock, "", null, 0, 0);
  }
}
