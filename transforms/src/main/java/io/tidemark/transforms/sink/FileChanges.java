package io.tidemark.transforms.sink;

import io.tidemark.transforms.merge.files.Rewrite;
import io.tidemark.transforms.plan.DataFile;
import java.util.List;
import java.util.stream.Stream;

/**
 * The changes to a table of plain files.
 *
 * @param removed stored files, as they were when the changes were worked out
 * @param keepsRemoved whether removed files stay in the trash for a day, because their rows exist
 *     nowhere else
 */
public record FileChanges(
    List<DataFile> added, List<DataFile> removed, List<Rewrite> rewrites, boolean keepsRemoved)
    implements RowChanges {
  /** Returns changes whose removed files stay in the trash until the next commit. */
  public static FileChanges of(List<DataFile> added, List<DataFile> removed) {
    return new FileChanges(added, removed, List.of(), false);
  }

  public FileChanges keepingRemoved() {
    return new FileChanges(added, removed, rewrites, true);
  }

  @Override
  public RowChanges withRewritten(List<DataFile> files) {
    return new FileChanges(
        Stream.concat(added.stream(), files.stream()).toList(), removed, List.of(), keepsRemoved);
  }
}
