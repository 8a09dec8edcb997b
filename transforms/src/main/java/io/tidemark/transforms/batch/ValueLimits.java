package io.tidemark.transforms.batch;

import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.EpochTime;
import java.util.HashMap;
import java.util.Map;

/**
 * Finds the values that a target without {@code EVERY_VALUE}, such as BigQuery, would refuse or
 * drop. They are found while reading, when a message can still name the row.
 */
public final class ValueLimits {
  /** Is told of each value that has been removed. */
  public interface Invalid {
    void at(int position, String reason);
  }

  private ValueLimits() {}

  /**
   * Changes a vector to what such a target can store.
   *
   * <ul>
   *   <li>A date outside the years 1 to 9999, or the time 24:00:00, is invalid and becomes NULL.
   *   <li>A list with a NULL or invalid element is invalid and becomes empty.
   *   <li>A NULL list becomes empty and -0.0 becomes 0.0, as they would in the target.
   * </ul>
   */
  public static void apply(ColumnVector vector, ColumnType type, Invalid invalid) {
    if (vector instanceof ListVector lists) {
      applyToLists(lists, type.element(), invalid);
    } else if (type.isFloat()) {
      // Such a target may not keep the sign of zero, and a comparison must not depend on that.
      long negativeZero =
          type.kind() == ColumnType.Kind.FLOAT32 ? Integer.MIN_VALUE : Long.MIN_VALUE;
      long[] values = ((LongVector) vector).values;
      for (int i = 0; i < vector.size; i++) {
        values[i] = values[i] == negativeZero ? 0 : values[i];
      }
    } else if (type.isTemporal() || type.kind() == ColumnType.Kind.TIME) {
      long[] values = ((LongVector) vector).values;
      long least = least(type);
      long most = most(type);
      for (int i = 0; i < vector.size; i++) {
        if ((values[i] < least || values[i] > most) && !vector.nulls[i]) {
          vector.nulls[i] = true;
          invalid.at(
              i, type.isTemporal() ? "a date outside the years 1 to 9999" : "the time 24:00:00");
        }
      }
    }
  }

  private static void applyToLists(ListVector lists, ColumnType type, Invalid invalid) {
    ColumnVector elements = lists.elements;
    Map<Integer, String> reasons = new HashMap<>();
    apply(elements, type, reasons::put);
    int kept = 0;
    int start = 0;
    for (int row = 0; row < lists.size; row++) {
      int end = lists.ends[row];
      int firstNull = start;
      while (firstNull < end && !elements.nulls[firstNull]) {
        firstNull++;
      }
      if (firstNull < end) {
        invalid.at(row, reasons.getOrDefault(firstNull, "an array with a NULL element"));
      } else {
        for (int element = start; element < end; element++) {
          elements.move(element, kept++);
        }
      }
      lists.nulls[row] = false;
      lists.ends[row] = kept;
      start = end;
    }
    elements.size = kept;
  }

  private static long least(ColumnType type) {
    return type.kind() == ColumnType.Kind.DATE ? EpochTime.FIRST_DAY : EpochTime.FIRST_MICRO;
  }

  private static long most(ColumnType type) {
    return switch (type.kind()) {
      case DATE -> EpochTime.LAST_DAY;
      case TIME -> EpochTime.MICROS_PER_DAY - 1;
      default -> EpochTime.LAST_MICRO;
    };
  }
}
