package io.tidemark.transforms.merge;

import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.TableSchema;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a merge may ask the source, under the run's snapshot, once the changes are read. */
public interface SourceLookup {
  /** Whether all answers about a table, and its changes, come from one instant. */
  boolean isOneInstant(TablePlan table);

  /**
   * Whether the user has limited the bytes that are fetched, so that they matter more than the
   * source's work.
   */
  boolean isThrottled();

  long count(TablePlan table);

  /**
   * Returns null if the source has no checksums of its keys. It then fetches all rows for any
   * buckets.
   */
  @Nullable Map<Long, Buckets.Checksum> checksums(TablePlan table, Buckets buckets);

  /** Stages the rows of some buckets as files of the given schema. */
  List<DataFile> fetch(TablePlan table, TableSchema schema, Buckets buckets, Set<Long> ids);

  /** Stages the rows of some keys, or returns null if they cannot be written as constants. */
  @Nullable List<DataFile> fetch(
      TablePlan table, TableSchema schema, List<List<@Nullable String>> keys);
}
