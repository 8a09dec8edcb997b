package io.tidemark.transforms.sink.iceberg;

import io.tidemark.transforms.merge.files.Rewrite;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.FileChanges;
import io.tidemark.transforms.sink.RowChanges;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The changes to an Iceberg table. They become one snapshot for the rows that change, and one more
 * for the files that are folded.
 *
 * @param files the files that come and go. One that comes and holds no row of this commit takes the
 *     place of the folded ones
 * @param folded the stored files that are written again, without their deleted rows
 * @param definition null if the schema and the layout stay as they are
 * @param repaired a snapshot of which no other engine's change outlasts this commit, or null
 */
record IcebergChanges(
    FileChanges files,
    List<PositionDeletes> deletes,
    List<DataFile> folded,
    @Nullable Definition definition,
    @Nullable Long repaired)
    implements RowChanges {
  /**
   * A staged file with every deleted position of one stored file. It takes the place of that file's
   * earlier one.
   */
  record PositionDeletes(DataFile stored, StoredDeletes positions) implements Serializable {
    DataFile staged() {
      return new DataFile(
          positions.location(), stored.source(), 0, positions.count(), positions.bytes(), null);
    }
  }

  /**
   * The table that gives the key and the comments, and the layout for which the files were written.
   */
  record Definition(TableSpec spec, TableLayout layout) implements Serializable {}

  /**
   * Returns what {@code compact} has worked out. Unless it has dropped old versions, it has only
   * folded files.
   */
  static IcebergChanges of(RowChanges rows) {
    if (rows instanceof IcebergChanges own) {
      return own;
    }
    FileChanges files = (FileChanges) rows;
    return files.keepsRemoved()
        ? new IcebergChanges(files, List.of(), List.of(), null, null)
        : new IcebergChanges(
            FileChanges.of(files.added(), List.of()), List.of(), files.removed(), null, null);
  }

  @Override
  public List<DataFile> added() {
    return files.added();
  }

  /** Returns the data and delete files that the commit adds. */
  List<DataFile> staged() {
    return Stream.concat(added().stream(), deletes.stream().map(PositionDeletes::staged)).toList();
  }

  @Override
  public List<Rewrite> rewrites() {
    return files.rewrites();
  }

  @Override
  public RowChanges withRewritten(List<DataFile> rewritten) {
    return new IcebergChanges(
        (FileChanges) files.withRewritten(rewritten), deletes, folded, definition, repaired);
  }
}
