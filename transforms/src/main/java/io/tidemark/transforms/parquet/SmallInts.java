package io.tidemark.transforms.parquet;

import java.util.Arrays;
import org.apache.parquet.column.values.bitpacking.BytePacker;
import org.apache.parquet.column.values.bitpacking.Packer;

/** A page's levels, booleans or dictionary ids, and their run-length and bit-packed encoding. */
final class SmallInts {
  /** Runs are found in groups of this many values, which parquet-java also packs in one call. */
  private static final int GROUP = 32;

  int[] values = new int[GROUP];
  int size;

  /** Makes room for this many more values, and for the padding of the last group. */
  void reserve(int more) {
    if (size + more + GROUP > values.length) {
      values = Arrays.copyOf(values, Math.max(size + more + GROUP, values.length * 2));
    }
  }

  void add(int value) {
    values[size++] = value;
  }

  static int bitWidth(int largest) {
    return Math.max(1, Integer.SIZE - Integer.numberOfLeadingZeros(largest));
  }

  /** Writes the values as repetition or definition levels, which start with their byte length. */
  void writeLevels(int largest, PageBuffer page) {
    page.reserve(Integer.BYTES);
    int lengthAt = page.size;
    page.size += Integer.BYTES;
    writeHybrid(bitWidth(largest), page);
    page.setInt(lengthAt, page.size - lengthAt - Integer.BYTES);
  }

  /** Writes the values in Parquet's hybrid of runs and bit-packed groups. */
  void writeHybrid(int bitWidth, PageBuffer page) {
    int start = 0;
    while (start < size) {
      boolean run = isUniform(start, values[start]);
      int end = start + GROUP;
      while (end < size && (run ? isUniform(end, values[start]) : !isUniform(end, values[end]))) {
        end += GROUP;
      }
      end = Math.min(end, size);
      page.reserve(2 * Long.BYTES);
      if (run) {
        page.putVarint((end - start) << 1);
        for (int shift = 0; shift < bitWidth; shift += Byte.SIZE) {
          page.putByte(values[start] >>> shift);
        }
      } else {
        page.putVarint((((end - start + 7) / 8) << 1) | 1);
        writePacked(start, end, bitWidth, page);
      }
      start = end;
    }
  }

  /** Writes the values from a group's start, padded to a multiple of eight. */
  void writePacked(int start, int end, int bitWidth, PageBuffer page) {
    BytePacker packer = Packer.LITTLE_ENDIAN.newBytePacker(bitWidth);
    Arrays.fill(values, size, size + GROUP, 0);
    page.reserve((end - start + GROUP) / 8 * bitWidth);
    for (int i = start; i < end; i += GROUP) {
      packer.pack32Values(values, i, page.bytes, page.size + (i - start) / 8 * bitWidth);
    }
    page.size += (end - start + 7) / 8 * bitWidth;
  }

  private boolean isUniform(int start, int value) {
    int end = Math.min(start + GROUP, size);
    for (int i = start; i < end; i++) {
      if (values[i] != value) {
        return false;
      }
    }
    return true;
  }
}
