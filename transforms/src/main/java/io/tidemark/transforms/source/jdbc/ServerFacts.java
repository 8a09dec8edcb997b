package io.tidemark.transforms.source.jdbc;

import io.tidemark.transforms.incremental.OpenTransactions;
import io.tidemark.transforms.incremental.Snapshot;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** What one kind of database says about the server as a whole. */
public interface ServerFacts {
  /** Returns the server's time. */
  default Instant clock(Database database) {
    return Instant.now();
  }

  /** Returns every transaction that may still write, or null if they cannot all be seen. */
  default @Nullable OpenTransactions openTransactions(Database database) {
    return null;
  }

  /**
   * Returns a text that changes when the server is restarted or restored, or null if none is known.
   */
  default @Nullable String started(Database database) {
    return null;
  }

  /** Returns how many more connections the server would grant this account now. */
  default int spareConnections(Database database) {
    return Integer.MAX_VALUE;
  }

  /** Write counters, which stand in for the transaction ids of a {@link Snapshot}. */
  record Counters(long oldestOpen, long next) {
    public static final Counters NONE = new Counters(0, 0);
  }

  /** Returns how far writes have got. It is asked only if a table is guarded. */
  default Counters counters(Database database) {
    return Counters.NONE;
  }
}
