package io.tidemark.transforms.schema;

import io.tidemark.options.WriteMode;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A source table with the user's options applied.
 *
 * @param columns the source columns that are copied and the types asked for, in source order
 * @param key what identifies a row; empty if nothing does
 * @param keyEnforced whether the source guarantees that the key is unique
 */
public record TableSpec(
    SourceTable table,
    String target,
    Map<String, ColumnType> columns,
    List<String> key,
    boolean keyEnforced,
    @Nullable Stamp stamp,
    WriteMode mode)
    implements Serializable {

  /** Whether a run stores only the rows that changed. */
  public boolean storesChanges() {
    return mode == WriteMode.APPEND && stamp != null;
  }

  /** Returns the key if all of it is copied, and otherwise nothing. */
  public List<String> storedKey() {
    return columns.keySet().containsAll(key) ? key : List.of();
  }
}
