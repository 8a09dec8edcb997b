package io.tidemark.transforms.source.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.Source;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a run from holding up other sessions, and from mixing a table's rows from before and after
 * another session emptied it. Readers in other processes get only the first protection.
 */
public interface TableWatch extends Source.Watch {
  /** For a database that offers no way to do so, and a run with no connection to spare. */
  TableWatch NONE = () -> {};

  Failure CHANGED =
      new Failure(
          Failure.Kind.CONTESTED,
          "It was truncated, altered or replaced while it was read. Copy it when it is left alone,"
              + " or raise --retryCount.");

  /** Returns the start of the comment that marks a run's statements on the server. */
  static String markOf(String runId) {
    return "/* tidemark " + runId + " ";
  }

  /** Returns the comment that starts each statement of a run on a table. */
  static String markOf(String runId, SourceTable table) {
    return markOf(runId) + UUID.nameUUIDFromBytes(table.label().getBytes(UTF_8)) + " */ ";
  }

  /**
   * Watches over one more table.
   *
   * @param probe a query that takes the locks that reading the table takes, and reads nothing
   */
  default void add(SourceTable table, String probe) {}

  /** Returns why a table's statements were stopped, or null if they were not. */
  default @Nullable Failure gaveWay(SourceTable table) {
    return null;
  }

  /** Called before a range of a table's own key is read. */
  default void beforeRange(SourceTable table) {}

  /** Fails unless that range has come from the same table as the earlier ones. */
  default void afterRange(SourceTable table, Range range) {}
}
