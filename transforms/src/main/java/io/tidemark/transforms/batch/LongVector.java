package io.tidemark.transforms.batch;

import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.EpochTime;
import java.util.Arrays;

/**
 * Values that fit a long: 0 or 1, integers, the bits of floats, unscaled decimals, and days or
 * microseconds since 1970.
 */
public final class LongVector extends ColumnVector {
  public long[] values = new long[0];

  /** Returns a vector that repeats one value for a full batch. */
  public static LongVector constant(long value) {
    LongVector vector = new LongVector();
    vector.resize(ColumnBatch.MAX_ROWS);
    Arrays.fill(vector.values, value);
    return vector;
  }

  @Override
  void grow(int capacity) {
    values = Arrays.copyOf(values, capacity);
  }

  @Override
  void move(int from, int to) {
    nulls[to] = false;
    values[to] = values[from];
  }

  @Override
  String describeValue(int position, ColumnType type) {
    long value = values[position];
    return (type.isTemporal() || type.kind() == ColumnType.Kind.TIME)
        ? EpochTime.format(type, value)
        : String.valueOf(JavaValues.text(JavaValues.of(value, type)));
  }
}
