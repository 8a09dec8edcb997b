package io.tidemark.transforms.parquet;

import io.tidemark.transforms.batch.ColumnBatch;
import java.util.Arrays;

/** Marks which rows of a page are not NULL: the definition levels of a column of scalars. */
final class Presence {
  private static final boolean[] NONE_NULL = new boolean[ColumnBatch.MAX_ROWS];

  private long[] words = new long[16];
  private int size;
  private int nulls;

  /** Returns how many of the rows are NULL. */
  int append(boolean[] isNull, int count) {
    if ((size + count) / Long.SIZE >= words.length) {
      words = Arrays.copyOf(words, 2 * (size + count) / Long.SIZE + 1);
    }
    int before = nulls;
    // Until the page is written a set bit means NULL, so a batch with no NULL needs no work.
    if (Arrays.mismatch(isNull, 0, count, NONE_NULL, 0, count) >= 0) {
      for (int start = 0; start < count; ) {
        int shift = (size + start) % Long.SIZE;
        int end = Math.min(count, start + Long.SIZE - shift);
        long bits = 0;
        for (int i = end - 1; i >= start; i--) {
          bits = bits << 1 | (isNull[i] ? 1 : 0);
        }
        words[(size + start) / Long.SIZE] |= bits << shift;
        nulls += Long.bitCount(bits);
        start = end;
      }
    }
    size += count;
    return nulls - before;
  }

  /** Writes the length in bytes, then the levels as one run or as packed bits, and resets. */
  void drainTo(PageBuffer page) {
    int bytes = (size + Byte.SIZE - 1) / Byte.SIZE;
    page.reserve(bytes + 3 * Long.BYTES);
    int lengthAt = page.size;
    page.size += Integer.BYTES;
    if (nulls == 0 || nulls == size) {
      page.putVarint(size << 1);
      page.putByte(nulls == 0 ? 1 : 0);
    } else {
      page.putVarint(bytes << 1 | 1);
      int end = page.size + bytes;
      for (int word = 0; page.size < end; word++) {
        page.putLong(~words[word]);
      }
      page.size = end;
    }
    page.setInt(lengthAt, page.size - lengthAt - Integer.BYTES);
    Arrays.fill(words, 0);
    size = 0;
    nulls = 0;
  }
}
