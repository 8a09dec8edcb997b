package io.tidemark.transforms.batch;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.transforms.schema.ColumnType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.HexFormat;

/** Slices of one buffer: UTF-8 text, bytes, or unscaled decimals as 16 big-endian bytes. */
public final class BytesVector extends ColumnVector {
  public static final int DECIMAL_BYTES = 16;

  private static final int DESCRIBED_BYTES = 200;

  public byte[] data = new byte[0];
  public int[] starts = new int[0];
  public int[] lengths = new int[0];

  /** Returns a vector that repeats one text for a full batch. */
  public static BytesVector constant(String value) {
    BytesVector vector = new BytesVector();
    vector.resize(ColumnBatch.MAX_ROWS);
    vector.data = value.getBytes(UTF_8);
    Arrays.fill(vector.lengths, vector.data.length);
    return vector;
  }

  /** Gives every position a slice of the given width in the vector's own buffer. */
  public void allocate(int width) {
    if (data.length < size * width) {
      data = new byte[nulls.length * width];
    }
    for (int i = 0; i < size; i++) {
      starts[i] = i * width;
      lengths[i] = width;
    }
  }

  @Override
  void grow(int capacity) {
    starts = Arrays.copyOf(starts, capacity);
    lengths = Arrays.copyOf(lengths, capacity);
  }

  @Override
  void move(int from, int to) {
    nulls[to] = false;
    starts[to] = starts[from];
    lengths[to] = lengths[from];
  }

  @Override
  String describeValue(int position, ColumnType type) {
    int start = starts[position];
    int length = Math.min(lengths[position], DESCRIBED_BYTES);
    return switch (type.kind()) {
      case DECIMAL ->
          new BigDecimal(new BigInteger(data, start, length), type.scale()).toPlainString();
      case BYTES -> "\\x" + HexFormat.of().formatHex(data, start, start + length);
      default -> "'" + new String(data, start, length, UTF_8) + "'";
    };
  }
}
