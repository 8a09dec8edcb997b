package io.tidemark.transforms.sink;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import io.tidemark.transforms.merge.files.Rewrite;
import io.tidemark.transforms.plan.DataFile;
import java.io.Serializable;
import java.util.List;

/** The rows that a commit adds and removes, in the form that its kind of target needs. */
@JsonTypeInfo(use = JsonTypeInfo.Id.CLASS)
public interface RowChanges extends Serializable {
  /** Returns the staged files that hold its rows. */
  List<DataFile> added();

  /** Returns the files that must be written before the commit. Any worker can write them. */
  default List<Rewrite> rewrites() {
    return List.of();
  }

  /** Returns the changes with the files that the rewrites produced. */
  default RowChanges withRewritten(List<DataFile> files) {
    return this;
  }
}
