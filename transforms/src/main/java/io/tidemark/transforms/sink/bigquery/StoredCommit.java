package io.tidemark.transforms.sink.bigquery;

import io.tidemark.transforms.format.StoredFormat;
import io.tidemark.transforms.format.StoredSchema;
import io.tidemark.transforms.format.StoredSource;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A {@link TableCommit} as it is stored. */
record StoredCommit(
    int formatVersion,
    long entry,
    String runId,
    long tableCreated,
    StoredSchema schema,
    Map<String, StoredSource> sources,
    List<String> clustering,
    List<String> primaryKey,
    @Nullable StoredMigration migration)
    implements StoredFormat.Versioned {
  record StoredMigration(String marker, List<StoredMove> moves) {
    static StoredMigration of(Migration.Pending pending) {
      var moves = pending.moves().stream().map(move -> new StoredMove(move.from(), move.to()));
      return new StoredMigration(pending.marker(), moves.toList());
    }

    Migration.Pending toPending() {
      var renamings = moves.stream().map(move -> new Migration.Move(move.from, move.to));
      return new Migration.Pending(marker, renamings.toList());
    }
  }

  record StoredMove(String from, String to) {}

  static StoredCommit of(TableCommit commit) {

    return new StoredCommit(
        StoredFormat.VERSION,
        commit.entry(),
        commit.runId(),
        commit.tableCreated(),
        StoredSchema.of(commit.schema()),
        StoredSource.of(commit.sources()),
        commit.clustering(),
        commit.primaryKey(),
        commit.migration() == null ? null : StoredMigration.of(commit.migration()));
  }

  TableCommit toCommit() {
    return new TableCommit(
        entry,
        runId,
        tableCreated,
        schema.toSchema(),
        StoredSource.toStates(sources),
        clustering,
        primaryKey,
        migration == null ? null : migration.toPending());
  }
}
