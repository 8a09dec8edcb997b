package io.tidemark.transforms.parquet;

import io.tidemark.transforms.batch.ColumnVector;
import io.tidemark.transforms.batch.LongVector;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;

/** Encodes integers and floats of four or eight bytes. */
final class NumberEncoder extends DictionaryEncoder {
  private final PrimitiveTypeName type;
  private final boolean wide;

  /** Flips the magnitude of a negative float, so that its bits sort as a long does. */
  private final long magnitudeMask;

  private long min = Long.MAX_VALUE;
  private long max = Long.MIN_VALUE;

  NumberEncoder(PrimitiveTypeName type) {
    this.type = type;
    this.wide = type == PrimitiveTypeName.INT64 || type == PrimitiveTypeName.DOUBLE;
    this.magnitudeMask =
        switch (type) {
          case DOUBLE -> Long.MAX_VALUE;
          case FLOAT -> Integer.MAX_VALUE;
          default -> 0;
        };
  }

  @Override
  void appendIds(ColumnVector vector, int count) {
    long[] values = ((LongVector) vector).values;
    boolean[] nulls = vector.nulls;
    int[] out = ids.values;
    int size = ids.size;
    long previous = 0;
    int id = -1;
    for (int i = 0; i < count; i++) {
      if (!nulls[i]) {
        if (values[i] != previous || id < 0) {
          previous = values[i];
          id = idOf(previous);
        }
        out[size++] = id;
      }
    }
    ids.size = size;
  }

  private int idOf(long value) {
    int slot = slotOf(value);
    for (int entry = slots[slot]; entry != 0; entry = slots[slot]) {
      if (hashes[entry - 1] == value) {
        return entry - 1;
      }
      slot = (slot + 1) & (slots.length - 1);
    }
    observe(value);
    dictionary.reserve(Long.BYTES);
    put(value, dictionary);
    return addEntry(slot, value);
  }

  @Override
  void appendPlain(ColumnVector vector, int count) {
    long[] values = ((LongVector) vector).values;
    boolean[] nulls = vector.nulls;
    plain.reserve(count * Long.BYTES);
    for (int i = 0; i < count; i++) {
      if (!nulls[i]) {
        put(values[i], plain);
        observe(values[i]);
      }
    }
  }

  private void put(long value, PageBuffer buffer) {
    if (wide) {
      buffer.putLong(value);
    } else {
      buffer.putInt((int) value);
    }
  }

  private void observe(long value) {
    long sortable = sortable(value);
    if (sortable < min) {
      min = sortable;
    }
    if (sortable > max) {
      max = sortable;
    }
  }

  /** Turns a value's bits into a long that sorts as the value does, or turns that long back. */
  private long sortable(long value) {
    return value ^ ((value >> 63) & magnitudeMask);
  }

  @Override
  public boolean noteExtremes(Statistics<?> statistics) {
    // A page with a NaN gets no bounds. Bounds leave NaN out, so readers would skip its row.
    boolean bounded = min > max || !(isNan(sortable(min)) || isNan(sortable(max)));
    if (bounded && min <= max) {
      update(statistics, sortable(min));
      update(statistics, sortable(max));
    }
    return bounded;
  }

  @Override
  void forgetExtremes() {
    min = Long.MAX_VALUE;
    max = Long.MIN_VALUE;
  }

  private boolean isNan(long bits) {
    return magnitudeMask != 0
        && (wide
            ? Double.isNaN(Double.longBitsToDouble(bits))
            : Float.isNaN(Float.intBitsToFloat((int) bits)));
  }

  private void update(Statistics<?> statistics, long value) {
    switch (type) {
      case INT32 -> statistics.updateStats((int) value);
      case FLOAT -> statistics.updateStats(Float.intBitsToFloat((int) value));
      case DOUBLE -> statistics.updateStats(Double.longBitsToDouble(value));
      default -> statistics.updateStats(value);
    }
  }
}
