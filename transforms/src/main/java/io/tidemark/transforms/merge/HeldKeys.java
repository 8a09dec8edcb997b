package io.tidemark.transforms.merge;

import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Column;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import org.jspecify.annotations.Nullable;

/** The keys that a target would hold if the run committed now. */
public interface HeldKeys {
  long count();

  /** Returns bounds of the key's first column, which is an integer, or null if none are known. */
  DataFile.@Nullable KeyBounds bounds(Column first);

  Map<Long, Buckets.Checksum> checksums(Buckets buckets);

  /** Drops the rows in the given buckets whose key is not among the source's. */
  void dropAbsent(FileRows sourceKeys, Buckets buckets, NavigableSet<Long> ids);

  /**
   * Returns up to a number of the given keys that it does not hold, with each value as text, and
   * bytes as \x and hexadecimal digits.
   */
  List<List<@Nullable String>> lacking(FileRows sourceKeys, int limit);

  /** Takes in those of some rows whose key it does not hold. */
  void add(FileRows fetched);
}
