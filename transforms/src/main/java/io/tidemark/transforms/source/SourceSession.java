package io.tidemark.transforms.source;

import io.tidemark.transforms.change.OpenTransactions;
import io.tidemark.transforms.change.Snapshot;
import io.tidemark.transforms.schema.EpochTime;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.schema.TableSpec;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A run's hold on its source. Its methods are called in the order given here. */
public interface SourceSession extends AutoCloseable {
  /**
   * The selected tables.
   *
   * @param problems why some of them cannot be read, by label
   */
  record Discovery(List<SourceTable> tables, Map<String, String> problems) {}

  /** Finds the tables and keeps their definitions from changing. */
  Discovery discover();

  /** Fails unless the table can be read as specified. */
  default void check(TableSpec spec) {}

  /**
   * Returns why the user's row condition can select other rows of a table with no write, or null.
   */
  default @Nullable String conditionChangesUnseen(TableSpec spec) {
    return null;
  }

  /** Whether {@link #openTransactions} lists every transaction that can write here. */
  default boolean seesOpenTransactions() {
    return false;
  }

  /** Returns each table's largest stamp that is surely not in the future, by label. */
  default Map<String, Long> newestStamps(List<TableSpec> specs) {
    return Map.of();
  }

  default OpenTransactions openTransactions() {
    return OpenTransactions.NONE;
  }

  /** Returns how many more connections the server would grant this account now. */
  default int spareConnections() {
    return Integer.MAX_VALUE;
  }

  /** Fixes the instant that the run reads, or fails if the tables changed since they were found. */
  default Snapshot takeSnapshot() {
    return Snapshot.at(EpochTime.micros(Instant.now()));
  }

  /** Lets go of the snapshot and the locks. It may be called again. */
  @Override
  default void close() {}
}
