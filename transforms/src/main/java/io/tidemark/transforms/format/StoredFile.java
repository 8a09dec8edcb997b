package io.tidemark.transforms.format;

import io.tidemark.transforms.plan.DataFile;
import org.jspecify.annotations.Nullable;

/** A {@link DataFile} as it is stored. */
public record StoredFile(
    String path, String source, @Nullable Long run, long rows, long bytes, @Nullable Bounds keys) {
  record Bounds(String column, long min, long max) {}

  public static StoredFile of(DataFile file) {
    DataFile.KeyBounds keys = file.keys();
    return new StoredFile(
        file.path(),
        file.source(),
        file.run(),
        file.rows(),
        file.bytes(),
        keys == null ? null : new Bounds(keys.column(), keys.min(), keys.max()));
  }

  public DataFile toFile() {
    return new DataFile(
        path,
        source,
        run != null ? run : runOfFolder(),
        rows,
        bytes,
        keys == null ? null : new DataFile.KeyBounds(keys.column, keys.min, keys.max));
  }

  /** Format 1 keeps each file in a folder with a name such as {@code _tidemark_run=7}. */
  private long runOfFolder() {
    return Long.parseLong(path.substring(path.indexOf('=') + 1, path.indexOf('/')));
  }
}
