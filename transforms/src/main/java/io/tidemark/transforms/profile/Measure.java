package io.tidemark.transforms.profile;

import com.fasterxml.jackson.annotation.JsonIgnore;
import io.tidemark.transforms.schema.ColumnType;
import org.jspecify.annotations.Nullable;

/**
 * One metric of one group of rows.
 *
 * @param column null for a metric of whole rows
 * @param value a number, a share from 0 to 1, a date or time in ISO 8601, or text; null if no row
 *     has one
 */
public record Measure(
    Metric metric,
    @Nullable String column,
    @JsonIgnore @Nullable ColumnType type,
    @Nullable String value) {
  /** Returns the measure's name in a tolerance file. */
  public String name() {
    return metric + (column == null ? "" : "(" + column + ")");
  }
}
