package io.tidemark.transforms.parquet;

import io.tidemark.transforms.batch.ColumnVector;
import java.util.Arrays;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.page.DictionaryPage;
import org.jspecify.annotations.Nullable;

/** Uses a dictionary while values repeat, and plain encoding for the rest of the row group. */
abstract class DictionaryEncoder implements ValueEncoder {
  private static final int PAGE_BYTES = 1 << 20;
  private static final int MAX_DICTIONARY_BYTES = 1 << 20;

  /** With more entries a look-up misses the CPU cache, and costs more than compressing a value. */
  private static final int MAX_ENTRIES = 1 << 15;

  private static final int INITIAL_SLOTS = 64;

  /** A smaller hash table grows fourfold to avoid collisions. A larger one only doubles. */
  private static final int SPARSE_SLOTS = 1 << 12;

  private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

  /** The current page's values, once the dictionary has been given up. */
  final PageBuffer plain = new PageBuffer();

  /** The current page's dictionary ids, while the dictionary is in use. */
  final SmallInts ids = new SmallInts();

  /** The distinct values, plainly encoded. */
  final PageBuffer dictionary = new PageBuffer();

  /** Where each entry starts in the dictionary, and where the last one ends. */
  int[] entryStarts = new int[INITIAL_SLOTS];

  /** Each entry's hash. For a number that is the number itself. */
  long[] hashes = new long[INITIAL_SLOTS];

  /** An open-addressed hash table, at most half full. A slot holds an id plus one, or zero. */
  int[] slots = new int[INITIAL_SLOTS];

  private int entries;
  private boolean usesDictionary = true;
  private boolean dictionaryIsNeeded;

  abstract void appendIds(ColumnVector vector, int count);

  abstract void appendPlain(ColumnVector vector, int count);

  /**
   * Resets the minimum and maximum. While the dictionary is in use, only its new entries are
   * compared, so a page has the bounds of the whole dictionary.
   */
  abstract void forgetExtremes();

  /** Takes the product's top bits, which spread consecutive numbers without collisions. */
  final int slotOf(long hash) {
    return (int) ((hash * GOLDEN_RATIO) >>> (Long.numberOfLeadingZeros(slots.length) + 1));
  }

  /** Registers the value that was just written to the dictionary, and returns its id. */
  final int addEntry(int slot, long hash) {
    hashes[entries] = hash;
    slots[slot] = ++entries;
    entryStarts[entries] = dictionary.size;
    if (entries * 2 > slots.length) {
      growTable();
    }
    return entries - 1;
  }

  private void growTable() {
    slots = new int[slots.length * (slots.length < SPARSE_SLOTS ? 4 : 2)];
    hashes = Arrays.copyOf(hashes, slots.length / 2 + 2);
    entryStarts = Arrays.copyOf(entryStarts, hashes.length);
    for (int entry = 0; entry < entries; entry++) {
      int slot = slotOf(hashes[entry]);
      while (slots[slot] != 0) {
        slot = (slot + 1) & (slots.length - 1);
      }
      slots[slot] = entry + 1;
    }
  }

  @Override
  public final void append(ColumnVector vector, int count) {
    if (usesDictionary) {
      ids.reserve(count);
      appendIds(vector, count);
    } else {
      appendPlain(vector, count);
    }
  }

  @Override
  public final int bufferedBytes() {
    return plain.size + dictionary.size;
  }

  @Override
  public final boolean isPageFull() {
    return usesDictionary ? isDictionaryFull() : plain.size >= PAGE_BYTES;
  }

  private boolean isDictionaryFull() {
    return entries >= MAX_ENTRIES || dictionary.size >= MAX_DICTIONARY_BYTES;
  }

  /**
   * Writes the page in one of three ways.
   *
   * <ul>
   *   <li>If the first page hardly repeats a value, the dictionary is given up before any use.
   *   <li>While the dictionary is in use, the page holds ids. A full dictionary is then given up.
   *   <li>After that, or while every value is NULL, the page is plain.
   * </ul>
   */
  @Override
  @SuppressWarnings("deprecation") // Version 1 pages need PLAIN_DICTIONARY.
  public final Encoding finishPage(PageBuffer page) {
    if (usesDictionary && !dictionaryIsNeeded && entries > ids.size * 0.8) {
      for (int i = 0; i < ids.size; i++) {
        int start = entryStarts[ids.values[i]];
        plain.append(dictionary.bytes, start, entryStarts[ids.values[i] + 1] - start);
      }
      usesDictionary = false;
    }
    Encoding encoding = Encoding.PLAIN;
    if (usesDictionary && entries > 0) {
      int bitWidth = SmallInts.bitWidth(entries - 1);
      page.reserve(1);
      page.putByte(bitWidth);
      ids.writeHybrid(bitWidth, page);
      dictionaryIsNeeded = true;
      usesDictionary = !isDictionaryFull();
      encoding = Encoding.PLAIN_DICTIONARY;
    } else {
      page.append(plain.bytes, 0, plain.size);
    }
    if (!usesDictionary) {
      forgetExtremes();
    }
    ids.size = 0;
    plain.size = 0;
    return encoding;
  }

  @Override
  @SuppressWarnings("deprecation") // Version 1 pages need PLAIN_DICTIONARY.
  public final @Nullable DictionaryPage finishRowGroup() {
    DictionaryPage page =
        dictionaryIsNeeded
            ? new DictionaryPage(
                BytesInput.from(Arrays.copyOf(dictionary.bytes, dictionary.size)),
                entries,
                Encoding.PLAIN_DICTIONARY)
            : null;
    slots = new int[INITIAL_SLOTS];
    forgetExtremes();
    entries = 0;
    dictionary.size = 0;
    usesDictionary = true;
    dictionaryIsNeeded = false;
    return page;
  }
}
