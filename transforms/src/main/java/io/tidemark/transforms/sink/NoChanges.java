package io.tidemark.transforms.sink;

import io.tidemark.transforms.plan.DataFile;
import java.util.List;

/**
 * Stands for the rows of a run that has nothing to commit, and records only that it has checked.
 */
public record NoChanges() implements RowChanges {
  @Override
  public List<DataFile> added() {
    return List.of();
  }
}
