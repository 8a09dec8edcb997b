package io.tidemark.transforms.merge.files;

import io.tidemark.transforms.plan.DataFile;
import java.util.Comparator;
import java.util.List;

/**
 * Decides which stored files a run writes again. Readers pay for each file and each delete, and
 * runs pay for each rewrite.
 */
public final class Folding {
  private static final long SMALL_BYTES = 32L << 20;
  private static final long MAX_FOLDED_BYTES = 128L << 20;
  private static final int MIN_SIMILAR_RUNS = 6;
  private static final int SIMILAR_FACTOR = 4;

  /** Writing this much takes no longer than the rest of a commit. */
  private static final long TINY_BYTES = 1L << 20;

  private static final int MIN_TINY_FILES = 3;
  private static final long MIN_DELETES = 10_000;

  private Folding() {}

  /** Whether a file has lost a tenth of its rows, and enough of them to matter. */
  public static boolean hasTooManyDeletes(long deleted, long remaining) {
    return deleted >= MIN_DELETES && 9 * deleted >= remaining;
  }

  /**
   * Returns the smallest files of a partition, if they are worth folding into one.
   *
   * <ul>
   *   <li>They are if six runs have left files of about the size of the largest. A row is then
   *       written again only a few times, however many runs follow.
   *   <li>A few are, if together they are tiny, also beside the partition.
   * </ul>
   */
  public static List<DataFile> smallFiles(List<DataFile> files) {
    List<DataFile> small =
        files.stream()
            .filter(file -> file.bytes() < SMALL_BYTES)
            .sorted(Comparator.comparingLong(DataFile::bytes))
            .toList();
    long tinyBytes = Math.min(TINY_BYTES, files.stream().mapToLong(DataFile::bytes).sum() / 10);
    int count = 0;
    int firstSimilar = 0;
    long bytes = 0;
    for (int n = 1; n <= small.size() && bytes < MAX_FOLDED_BYTES; n++) {
      long largest = small.get(n - 1).bytes();
      bytes += largest;
      while (small.get(firstSimilar).bytes() * SIMILAR_FACTOR < largest) {
        firstSimilar++;
      }
      long runs =
          small.subList(firstSimilar, n).stream()
              .mapToLong(DataFile::run)
              .distinct()
              .limit(MIN_SIMILAR_RUNS)
              .count();
      if (runs == MIN_SIMILAR_RUNS || (n >= MIN_TINY_FILES && bytes <= tinyBytes)) {
        count = n;
      }
    }
    return small.subList(0, count);
  }
}
