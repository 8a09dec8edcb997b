package io.tidemark.transforms.incremental;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * Which rows a run reads, and why.
 *
 * @param filter null for every row
 * @param changesOnly whether it is only what has changed since the last run, and so probably few
 *     rows
 * @param detection how the table's runs find changes, whatever this one does
 * @param next the state to store, before the watermark is raised by what is read
 * @param guardedBelow rows whose last-updated value is NULL or at most this are found by the guard
 *     alone
 * @param resumable whether it is every row, and the guard can later tell which of them changed
 */
public record Selection(
    @Nullable Filter filter,
    boolean changesOnly,
    String reason,
    ChangeDetection detection,
    ChangeState next,
    @Nullable Long guardedBelow,
    boolean resumable)
    implements Serializable {
  /** Starts the reason of a full read, in reports. */
  public static final String EVERY_ROW = "every row";

  /**
   * Whether the run leaves to the next guard scan all that the last-updated column does not show.
   */
  public boolean isBetweenGuardScans() {
    return detection == ChangeDetection.GUARD_AND_CURSOR
        && changesOnly
        && filter != null
        && filter.writtenSince() == null;
  }

  /** Whether the guard ensures that every row of the source is either stored or selected. */
  public boolean missesNoRow() {
    return filter != null && filter.writtenSince() != null && next.notBefore() == null;
  }
}
