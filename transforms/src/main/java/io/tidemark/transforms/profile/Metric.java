package io.tidemark.transforms.profile;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonValue;
import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.schema.ColumnType;
import org.jspecify.annotations.Nullable;

/** What is measured. Each is defined here once, for every engine. */
public enum Metric {
  ROWS("rows"),
  /** Rows beyond the first of each key. */
  DUPLICATE_KEYS("duplicateKeys"),
  /** The share of rows for which the condition is false or NULL. */
  FAILING("failing"),
  /** The share of rows in which a column is NULL. */
  NULLS("nulls"),
  MIN("min"),
  MAX("max"),
  SUM("sum");

  private final String word;

  Metric(String word) {
    this.word = word;
  }

  boolean isOfColumn() {
    return this != ROWS && this != DUPLICATE_KEYS && this != FAILING;
  }

  public boolean isShare() {
    return this == FAILING || this == NULLS;
  }

  boolean suits(@Nullable ColumnType type) {
    return switch (this) {
      case MIN, MAX -> type != null && !type.list() && type.kind() != ColumnType.Kind.BYTES;
      case SUM -> type != null && !type.list() && type.isNumber();
      default -> true;
    };
  }

  /** Returns the aggregate of a column, the key or the condition. For a share, it is the count. */
  String sql(TableQueries table, String value, @Nullable ColumnType type) {
    return switch (this) {
      case ROWS -> "COUNT(*)";
      case DUPLICATE_KEYS -> "COUNT(*) - COUNT(DISTINCT " + value + ")";
      case FAILING -> "COUNT(CASE WHEN " + value + " THEN NULL ELSE 1 END)";
      case NULLS -> "COUNT(CASE WHEN " + value + " IS NULL THEN 1 END)";
      case MIN, MAX -> table.selectable(name() + "(" + value + ")", requireNonNull(type));
      case SUM -> table.sum(value, requireNonNull(type));
    };
  }

  @JsonValue
  @Override
  public String toString() {
    return word;
  }
}
