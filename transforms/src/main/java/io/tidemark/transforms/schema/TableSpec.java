package io.tidemark.transforms.schema;

import io.tidemark.options.WriteMode;
import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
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
    WriteMode mode,
    Destination destination)
    implements Serializable {

  /** Whether a run stores only the rows that changed. */
  public boolean storesChanges() {
    return merges()
        || (mode == WriteMode.APPEND && (stamp != null || (isCounted() && !key.isEmpty())));
  }

  /** Whether the source itself gives only what is new. */
  public boolean isCounted() {
    return table.writes() == SourceTable.Writes.COUNTED;
  }

  /**
   * Whether a row takes the place of the stored one with its key. With no key, a merge replaces.
   */
  public boolean merges() {
    return mode == WriteMode.MERGE && !key.isEmpty();
  }

  /** Returns this spec with only some of its columns. */
  public TableSpec withColumns(Predicate<String> kept) {
    Map<String, ColumnType> some = new LinkedHashMap<>(columns);
    some.keySet().removeIf(kept.negate());
    return new TableSpec(table, target, some, key, keyEnforced, stamp, mode, destination);
  }

  public TableSpec withTarget(String name) {
    return new TableSpec(table, name, columns, key, keyEnforced, stamp, mode, destination);
  }

  /** Returns the catalogue's description of the columns that are copied. */
  public List<SourceColumn> copiedColumns() {
    return table.columns().stream().filter(column -> columns.containsKey(column.name())).toList();
  }

  /** Returns the key if all of it is copied, and otherwise nothing. */
  public List<String> storedKey() {
    return columns.keySet().containsAll(key) ? key : List.of();
  }
}
