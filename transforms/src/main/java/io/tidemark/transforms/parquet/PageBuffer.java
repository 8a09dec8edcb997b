package io.tidemark.transforms.parquet;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A growing little-endian byte array. */
final class PageBuffer {
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle LONG =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  byte[] bytes = new byte[64];
  int size;

  /** Makes room for more bytes. Call it before the put methods, which do not check for room. */
  void reserve(int more) {
    int needed = Math.addExact(size, more);
    if (needed > bytes.length) {
      bytes = Arrays.copyOf(bytes, Math.max(needed, bytes.length * 2));
    }
  }

  void putByte(int value) {
    bytes[size++] = (byte) value;
  }

  void putInt(int value) {
    INT.set(bytes, size, value);
    size += Integer.BYTES;
  }

  void putLong(long value) {
    LONG.set(bytes, size, value);
    size += Long.BYTES;
  }

  void putVarint(int value) {
    int rest = value;
    for (; rest >= 0x80; rest >>>= 7) {
      putByte(rest | 0x80);
    }
    putByte(rest);
  }

  void setInt(int position, int value) {
    INT.set(bytes, position, value);
  }

  /** Appends a slice, making room for it. */
  void append(byte[] source, int start, int length) {
    reserve(length);
    System.arraycopy(source, start, bytes, size, length);
    size += length;
  }
}
