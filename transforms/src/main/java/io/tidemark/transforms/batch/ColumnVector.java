package io.tidemark.transforms.batch;

import io.tidemark.transforms.schema.ColumnType;
import java.util.Arrays;

/** The values of one column. The arrays are public, because inner loops index them directly. */
public abstract sealed class ColumnVector permits LongVector, BytesVector, ListVector {
  /** Which positions are NULL. The value at such a position is undefined. */
  public boolean[] nulls = new boolean[0];

  /** How many positions are in use. */
  public int size;

  /** Returns an empty vector that suits the type. */
  public static ColumnVector of(ColumnType type) {
    if (type.list()) {
      return new ListVector(of(type.element()));
    }
    return type.isHeldAsBytes() ? new BytesVector() : new LongVector();
  }

  /** Returns a full batch of NULLs. */
  public static ColumnVector allNull(ColumnType type) {
    ColumnVector vector = of(type);
    vector.resize(ColumnBatch.MAX_ROWS);
    Arrays.fill(vector.nulls, true);
    return vector;
  }

  /** Sets the size, and keeps the existing values. */
  public final void resize(int newSize) {
    if (newSize > nulls.length) {
      int capacity = Math.max(newSize, nulls.length * 2);
      nulls = Arrays.copyOf(nulls, capacity);
      grow(capacity);
    }
    size = newSize;
  }

  abstract void grow(int capacity);

  /** Copies a value that is not NULL to an earlier position. */
  abstract void move(int from, int to);

  /** Returns one value as people read it, for messages. */
  public final String describe(int position, ColumnType type) {
    return nulls[position] ? "NULL" : describeValue(position, type);
  }

  abstract String describeValue(int position, ColumnType type);
}
