package io.tidemark.transforms.schema;

import java.util.List;

/**
 * Defines the latest version of a key, for every engine: the row that was extracted last. The
 * methods return conditions for a QUALIFY clause, and take the key's values and the extraction time
 * as SQL expressions.
 */
public final class LatestVersion {
  private LatestVersion() {}

  /** No later version has the row's key. With no key, the row belongs to the latest full copy. */
  public static String isLatest(List<String> key, String extractedAt) {
    return "%s = MAX(%s) OVER (%s)".formatted(extractedAt, extractedAt, partition(key));
  }

  /**
   * The row is the only latest version. Rows of one extraction can share a key that was narrowed
   * afterwards. None of them then counts as unchanged, so the next run stores a version that
   * replaces them all.
   */
  public static String isOnlyLatest(List<String> key, String extractedAt) {
    return "COUNT(*) OVER (%s ORDER BY %s DESC) = 1".formatted(partition(key), extractedAt);
  }

  private static String partition(List<String> key) {
    return key.isEmpty() ? "" : "PARTITION BY " + String.join(", ", key);
  }
}
