package io.tidemark.transforms.maintenance;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How one stored table compares with its source.
 *
 * @param rows how many the source has
 * @param wrong the differences that nothing since the last run explains
 * @param changedSince rows that were inserted or updated since the last run, and differ
 * @param deleted keys that the source has deleted since, or that a history keeps
 * @param deletedKeys the first few of those
 * @param fileProblems how the folder differs from its manifest
 * @param doubt why changes since the last run could not be told apart, or null
 */
public record Verdict(
    String source,
    String target,
    long rows,
    List<Wrong> wrong,
    long changedSince,
    long deleted,
    List<String> deletedKeys,
    List<String> fileProblems,
    @Nullable String doubt) {

  /** The kind of finding that names no keys, but two counts of the source. */
  public static final String MISCOUNTED = "miscounted";

  /** Keys that are missing, extra, different or repeated, and the first few of them. */
  public record Wrong(String kind, long rows, List<String> keys) {}

  public boolean passed() {
    return wrong.isEmpty() && fileProblems.isEmpty();
  }
}
