package io.tidemark.transforms.schema;

import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The columns of a target, in the order of its files. */
public record TableSchema(List<Column> columns) implements Serializable {

  /** Returns the column that a source column is stored in, or null if it is not stored. */
  public @Nullable Column forSource(String sourceName) {
    return columns.stream()
        .filter(column -> sourceName.equals(column.source()))
        .findFirst()
        .orElse(null);
  }

  /** Returns the columns that the given source columns are stored in. */
  public List<Column> forSources(List<String> sourceNames) {
    return sourceNames.stream().map(name -> requireNonNull(forSource(name), name)).toList();
  }

  /** Returns a schema of the given source columns alone. */
  public TableSchema only(List<String> sourceNames) {
    return new TableSchema(forSources(sourceNames));
  }

  /** Whether rows say which table they came from. */
  public boolean namesSources() {
    return columns.contains(Column.SOURCE_TABLE);
  }

  /** Returns the column whose bounds a file's description keeps, or null if the key has none. */
  public @Nullable Column boundsColumn(List<String> key) {
    Column first = key.isEmpty() ? null : forSource(key.get(0));
    return (first != null && first.type().isCountable()) ? first : null;
  }
}
