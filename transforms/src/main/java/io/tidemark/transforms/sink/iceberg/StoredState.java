package io.tidemark.transforms.sink.iceberg;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.format.StoredFormat;
import io.tidemark.transforms.format.StoredReport;
import io.tidemark.transforms.format.StoredSchema;
import io.tidemark.transforms.format.StoredSource;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.sink.PastRun;
import io.tidemark.transforms.sink.PendingCommit;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/**
 * What Tidemark keeps in a property of the table, where it commits with the data and outlives the
 * expiry of snapshots.
 *
 * @param snapshotId the snapshot that the commit left
 * @param edited whether another engine had changed rows that the commit did not replace
 */
record StoredState(
    int formatVersion,
    long entry,
    String runId,
    String committedAt,
    long snapshotId,
    boolean edited,
    StoredSchema schema,
    Map<String, Integer> fieldIds,
    Map<String, StoredSource> sources,
    List<StoredReport> tables)
    implements StoredFormat.Versioned {
  static final String PROPERTY = "tidemark.state";

  /** Returns null if the table does not exist, or is someone else's. */
  static @Nullable StoredState of(@Nullable TableMetadata metadata) {
    String text = metadata == null ? null : metadata.properties().get(PROPERTY);
    return text == null
        ? null
        : StoredFormat.parse(
            text.getBytes(UTF_8),
            "The property " + PROPERTY + " of " + requireNonNull(metadata).location(),
            StoredState.class,
            state -> state);
  }

  static StoredState of(
      long entry, String runId, PendingCommit commit, Snapshot snapshot, boolean edited) {
    return new StoredState(
        StoredFormat.VERSION,
        entry,
        runId,
        Instant.now().toString(),
        snapshot.snapshotId(),
        edited,
        StoredSchema.of(commit.schema()),
        commit.schema().fieldIds(),
        StoredSource.of(commit.sources()),
        StoredReport.of(commit.reports()));
  }

  TableSchema tableSchema() {
    return new TableSchema(schema.toSchema().columns(), fieldIds);
  }

  PastRun run() {
    return new PastRun(entry, runId, committedAt, StoredReport.toReports(tables));
  }

  /** Whether the rows may differ from those that Tidemark left. */
  boolean isEditedIn(TableMetadata metadata) {
    return edited || rowsChangedSince(snapshotId, metadata);
  }

  /**
   * Rows have not changed if only compactions have followed a snapshot. One that has expired could
   * have been anything.
   */
  static boolean rowsChangedSince(long earlier, TableMetadata metadata) {
    Long id = metadata.currentSnapshot() == null ? null : metadata.currentSnapshot().snapshotId();
    while (!Objects.equals(id, earlier)) {
      Snapshot later = id == null ? null : metadata.snapshot(id);
      if (later == null || !DataOperations.REPLACE.equals(later.operation())) {
        return true;
      }
      id = later.parentId();
    }
    return false;
  }
}
