package io.tidemark.transforms.sink;

import io.tidemark.transforms.merge.RowSet;
import io.tidemark.transforms.merge.files.DroppedRows;
import io.tidemark.transforms.plan.TablePlan;
import java.util.List;

/**
 * One attempt at working out the changes to a target. Closing it discards all that its result does
 * not need.
 */
public interface TargetWriter extends AutoCloseable {
  /**
   * Returns the row set of one source table.
   *
   * @param dropped the staged rows to leave out. Only a target that resumes loads is given any
   */
  RowSet rowsOf(TablePlan table, DroppedRows dropped);

  /**
   * Whether a commit would change the target although no row, column or state changes, as by giving
   * it a new layout.
   */
  default boolean changesLayout(List<TablePlan> merged) {
    return false;
  }

  /** Returns the changes that were made to the row sets of some tables. All other rows stay. */
  RowChanges finish(List<TablePlan> merged);

  @Override
  default void close() {}
}
