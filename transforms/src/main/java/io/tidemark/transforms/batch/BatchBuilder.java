package io.tidemark.transforms.batch;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.transforms.schema.ColumnType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Gathers rows of Java objects into batches, for sources that cannot fill vectors directly. */
public final class BatchBuilder {
  private static final int BATCH_BYTES = 1 << 20;

  private final ColumnType[] types;
  private final ColumnVector[] vectors;
  private final Consumer<ColumnBatch> sink;
  private int rows;
  private long bytes;

  public BatchBuilder(List<ColumnType> types, Consumer<ColumnBatch> sink) {
    this.types = types.toArray(ColumnType[]::new);
    this.vectors = types.stream().map(ColumnVector::of).toArray(ColumnVector[]::new);
    this.sink = sink;
  }

  /** Returns how many rows the current batch has. */
  public int rows() {
    return rows;
  }

  /**
   * Adds a row, and returns its approximate size in bytes. A value is null, a Boolean, a Number, a
   * String, bytes, or an array of those. Dates and times are numbers, as in {@link LongVector}.
   */
  public int add(@Nullable Object[] row) {
    long before = bytes;
    for (int i = 0; i < row.length; i++) {
      append(vectors[i], types[i], row[i]);
    }
    int added = (int) (bytes - before);
    if (++rows == ColumnBatch.MAX_ROWS || bytes >= BATCH_BYTES) {
      flush();
    }
    return added;
  }

  /** Passes on the rows that have been added. */
  public void flush() {
    if (rows > 0) {
      sink.accept(new ColumnBatch(List.of(vectors), rows));
    }
    for (ColumnVector vector : vectors) {
      vector.size = 0;
      if (vector instanceof ListVector lists) {
        lists.elements.size = 0;
      }
    }
    rows = 0;
    bytes = 0;
  }

  private void append(ColumnVector vector, ColumnType type, @Nullable Object value) {
    int position = vector.size;
    vector.resize(position + 1);
    vector.nulls[position] = value == null;
    bytes += Long.BYTES;
    if (vector instanceof ListVector lists) {
      for (Object element : value == null ? new Object[0] : (Object[]) value) {
        append(lists.elements, type.element(), element);
      }
      lists.ends[position] = lists.elements.size;
    } else if (vector instanceof BytesVector slices) {
      appendBytes(slices, position, value == null ? new byte[0] : asBytes(value, type));
    } else if (value != null) {
      ((LongVector) vector).values[position] = asLong(value, type);
    }
  }

  private void appendBytes(BytesVector slices, int position, byte[] value) {
    int start = position == 0 ? 0 : slices.starts[position - 1] + slices.lengths[position - 1];
    if (start + value.length > slices.data.length) {
      slices.data = Arrays.copyOf(slices.data, Math.max(start + value.length, 2 * start));
    }
    System.arraycopy(value, 0, slices.data, start, value.length);
    slices.starts[position] = start;
    slices.lengths[position] = value.length;
    bytes += value.length;
  }

  private static long asLong(Object value, ColumnType type) {
    return switch (type.kind()) {
      case BOOLEAN -> (Boolean) value ? 1 : 0;
      case FLOAT32 -> Float.floatToRawIntBits(((Number) value).floatValue());
      case FLOAT64 -> Double.doubleToRawLongBits((Double) value);
      case DECIMAL -> ((BigDecimal) value).scaleByPowerOfTen(type.scale()).longValueExact();
      default -> ((Number) value).longValue();
    };
  }

  private static byte[] asBytes(Object value, ColumnType type) {
    return switch (type.kind()) {
      case DECIMAL -> {
        BigInteger unscaled = ((BigDecimal) value).setScale(type.scale()).unscaledValue();
        yield ByteBuffer.allocate(BytesVector.DECIMAL_BYTES)
            .putLong(unscaled.shiftRight(Long.SIZE).longValue())
            .putLong(unscaled.longValue())
            .array();
      }
      default -> value instanceof byte[] encoded ? encoded : ((String) value).getBytes(UTF_8);
    };
  }
}
