package io.tidemark.transforms.parquet;

import io.tidemark.transforms.batch.BytesVector;
import io.tidemark.transforms.batch.ColumnVector;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.io.api.Binary;

/** Encodes text and bytes with a length prefix, and wide decimals without one. */
final class BytesEncoder extends DictionaryEncoder {
  private static final VarHandle LONG =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

  private final int lengthBytes;

  /** How many bytes at the start of each value only repeat its sign, and are left out. */
  private final int signBytes;

  /** Makes a prefix sort as a signed long. Decimals are signed already, but text is unsigned. */
  private final long signFlip;

  private final Extreme min = new Extreme(-1);
  private final Extreme max = new Extreme(1);

  /** Takes the size of a decimal, or 0 for text and bytes. */
  BytesEncoder(int decimalBytes) {
    boolean decimal = decimalBytes > 0;
    this.signBytes = decimal ? BytesVector.DECIMAL_BYTES - decimalBytes : 0;
    this.lengthBytes = decimal ? 0 : Integer.BYTES;
    this.signFlip = decimal ? 0 : Long.MIN_VALUE;
  }

  @Override
  void appendIds(ColumnVector vector, int count) {
    BytesVector values = (BytesVector) vector;
    for (int i = 0; i < count; i++) {
      if (!values.nulls[i]) {
        ids.add(idOf(values.data, values.starts[i] + signBytes, values.lengths[i] - signBytes));
      }
    }
  }

  private int idOf(byte[] data, int start, int length) {
    long prefix = prefix(data, start, length);
    long bits = length <= Long.BYTES ? prefix : hash(prefix, data, start, length);
    long hash = bits ^ (bits >>> 32);
    int slot = slotOf(hash);
    for (int entry = slots[slot]; entry != 0; entry = slots[slot]) {
      int entryStart = entryStarts[entry - 1] + lengthBytes;
      // Values of up to eight bytes are equal if their lengths and hashes are equal.
      if (hashes[entry - 1] == hash
          && entryStarts[entry] - entryStart == length
          && (length <= Long.BYTES
              || Arrays.equals(
                  dictionary.bytes,
                  entryStart,
                  entryStart + length,
                  data,
                  start,
                  start + length))) {
        return entry - 1;
      }
      slot = (slot + 1) & (slots.length - 1);
    }
    observe(prefix, data, start, length);
    put(data, start, length, dictionary);
    return addEntry(slot, hash);
  }

  private static long hash(long prefix, byte[] data, int start, int length) {
    long hash = prefix;
    int last = start + length - Long.BYTES;
    for (int i = start + Long.BYTES; i < last; i += Long.BYTES) {
      hash = mix(hash) + (long) LONG.get(data, i);
    }
    return mix(hash) + (long) LONG.get(data, last);
  }

  private static long mix(long hash) {
    return Long.rotateLeft(hash * 0xC2B2AE3D27D4EB4FL, 29);
  }

  /** Returns the first eight bytes, padded with zeros. */
  private static long prefix(byte[] data, int start, int length) {
    if (start + Long.BYTES <= data.length) {
      long word = (long) LONG.get(data, start);
      return length >= Long.BYTES ? word : word & ~(-1L >>> (length * Byte.SIZE));
    }
    return (long)
        LONG.get(Arrays.copyOf(Arrays.copyOfRange(data, start, start + length), Long.BYTES), 0);
  }

  @Override
  void appendPlain(ColumnVector vector, int count) {
    BytesVector values = (BytesVector) vector;
    for (int i = 0; i < count; i++) {
      if (!values.nulls[i]) {
        int start = values.starts[i] + signBytes;
        int length = values.lengths[i] - signBytes;
        observe(prefix(values.data, start, length), values.data, start, length);
        put(values.data, start, length, plain);
      }
    }
  }

  private void put(byte[] data, int start, int length, PageBuffer buffer) {
    if (lengthBytes > 0) {
      buffer.reserve(lengthBytes);
      buffer.putInt(length);
    }
    buffer.append(data, start, length);
  }

  private void observe(long prefix, byte[] data, int start, int length) {
    long sortable = prefix ^ signFlip;
    if (sortable <= min.prefix) {
      min.offer(sortable, data, start, length);
    }
    if (sortable >= max.prefix) {
      max.offer(sortable, data, start, length);
    }
  }

  @Override
  public boolean noteExtremes(Statistics<?> statistics) {
    min.note(statistics);
    max.note(statistics);
    return true;
  }

  @Override
  void forgetExtremes() {
    min.forget();
    max.forget();
  }

  /** The least or greatest value of a page. */
  private static final class Extreme {
    private final int direction;
    private final PageBuffer value = new PageBuffer();
    private boolean present;
    private long prefix;

    Extreme(int direction) {
      this.direction = direction;
      forget();
    }

    void offer(long otherPrefix, byte[] data, int start, int length) {
      if (!present || otherPrefix != prefix || isBeyond(data, start, length)) {
        value.size = 0;
        value.append(data, start, length);
        prefix = otherPrefix;
        present = true;
      }
    }

    /** Whether a value with the same first eight bytes is more extreme than the current one. */
    private boolean isBeyond(byte[] data, int start, int length) {
      return (length != value.size || length > Long.BYTES)
          && direction
                  * Arrays.compareUnsigned(data, start, start + length, value.bytes, 0, value.size)
              > 0;
    }

    void note(Statistics<?> statistics) {
      if (present) {
        statistics.updateStats(
            Binary.fromConstantByteArray(Arrays.copyOf(value.bytes, value.size)));
      }
    }

    void forget() {
      present = false;
      prefix = direction < 0 ? Long.MAX_VALUE : Long.MIN_VALUE;
    }
  }
}
