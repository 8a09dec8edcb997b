package io.tidemark.transforms.format;

import io.tidemark.transforms.plan.DataFile;
import org.jspecify.annotations.Nullable;

/** A {@link DataFile} as it is stored. */
public record StoredFile(String path, String source, long rows, long bytes, @Nullable Bounds keys) {
  record Bounds(String column, long min, long max) {}

  public static StoredFile of(DataFile file) {
    DataFile.KeyBounds keys = file.keys();
    return new StoredFile(
        file.path(),
        file.source(),
        file.rows(),
        file.bytes(),
        keys == null ? null : new Bounds(keys.column(), keys.min(), keys.max()));
  }

  public DataFile toFile() {
    return new DataFile(
        path,
        source,
        rows,
        bytes,
        keys == null ? null : new DataFile.KeyBounds(keys.column, keys.min, keys.max));
  }
}
