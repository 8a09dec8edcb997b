package io.tidemark.transforms.source.postgres;

import io.tidemark.transforms.batch.ColumnBatch;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Objects;

/** One column of a batch as the server sent it: slices of a buffer, with length -1 for NULL. */
final class WireColumn {
  private static final VarHandle SHORT =
      MethodHandles.byteArrayViewVarHandle(short[].class, ByteOrder.BIG_ENDIAN);
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
  private static final VarHandle LONG =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

  byte[] data = new byte[0];
  int[] starts = new int[ColumnBatch.MAX_ROWS];
  int[] lengths = new int[ColumnBatch.MAX_ROWS];
  int size;

  void reserveOne() {
    if (size == starts.length) {
      starts = Arrays.copyOf(starts, size * 2);
      lengths = Arrays.copyOf(lengths, starts.length);
    }
  }

  /** Records the field that starts at a position, and returns where the next field starts. */
  int note(int index, int position) {
    int length = readInt(data, position);
    starts[index] = position + Integer.BYTES;
    lengths[index] = length;
    // NULL takes no room. A branch here would often be mispredicted.
    int bytes = length & ~(length >> 31);
    return Objects.checkFromIndexSize(position + Integer.BYTES, bytes, data.length) + bytes;
  }

  /** Loads the next field of each row, and moves each row's position past that field. */
  void next(int[] positions) {
    for (int row = 0; row < size; row++) {
      positions[row] = note(row, positions[row]);
    }
  }

  static short readShort(byte[] data, int position) {
    return (short) SHORT.get(data, position);
  }

  static int readInt(byte[] data, int position) {
    return (int) INT.get(data, position);
  }

  static long readLong(byte[] data, int position) {
    return (long) LONG.get(data, position);
  }

  static void writeLong(byte[] data, int position, long value) {
    LONG.set(data, position, value);
  }
}
