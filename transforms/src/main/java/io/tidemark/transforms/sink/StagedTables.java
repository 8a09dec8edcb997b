package io.tidemark.transforms.sink;

import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.schema.TableSpec;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A change that waits in tables of the target's own database.
 *
 * @param specs the tables that were read
 */
public record StagedTables(Drift drift, List<TableSpec> specs, List<Step> steps)
    implements Serializable {
  /** What the commit does with a source's rows. */
  public enum Action {
    /** Deletes the stored ones first. */
    REPLACE,
    INSERT,
    MERGE
  }

  /**
   * One source's part.
   *
   * @param table holds its rows, or is null if there are none
   * @param bounds of the key's first column in that table, or null
   */
  public record Step(
      String source, Action action, @Nullable String table, DataFile.@Nullable KeyBounds bounds)
      implements Serializable {}
}
