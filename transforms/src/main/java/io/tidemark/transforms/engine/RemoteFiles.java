package io.tidemark.transforms.engine;

import io.tidemark.options.Locations;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.parquet.Footers;
import io.tidemark.transforms.store.FolderStore;
import io.tidemark.transforms.store.LocalCopy;
import io.tidemark.transforms.store.LocalStore;
import io.tidemark.transforms.store.Scratch;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * DuckDB reads and writes only local files, so it works on copies of the others. Of a large file
 * only the columns in use are fetched.
 */
final class RemoteFiles {
  private static final long WHOLE_BELOW_BYTES = 1 << 20;

  private record Chunk(int column, long from, long to) {}

  private record Copy(LocalCopy file, List<Chunk> lacking) {}

  final Stores stores;
  private final SqlEngine engine;
  private final Map<String, Copy> copies = new HashMap<>();
  private final Map<Object, String> temporary = new HashMap<>();
  private final String folder = "copies-" + UUID.randomUUID();
  private boolean used;

  RemoteFiles(Stores stores, SqlEngine engine) {
    this.stores = stores;
    this.engine = engine;
  }

  /** See {@link SqlEngine#readable}. */
  String readable(String location, @Nullable Set<Integer> columns) {
    if (Locations.isLocal(location)) {
      return location;
    }
    Copy copy = copies.get(location);
    if (copy == null) {
      copy = start(newCopy(location), columns == null);
      copies.put(location, copy);
    }
    Predicate<Chunk> wanted = chunk -> columns == null || columns.contains(chunk.column());
    for (Chunk chunk : copy.lacking().stream().filter(wanted).toList()) {
      copy.file().fetch(chunk.from(), chunk.to());
    }
    copy.lacking().removeIf(wanted);
    return copy.file().path();
  }

  private LocalCopy newCopy(String location) {
    return new LocalCopy(stores.at(location), newPath());
  }

  private String newPath() {
    used = true;
    Scratch.store().createFolders(folder);
    return Scratch.store().locate(folder + "/" + UUID.randomUUID() + ".parquet");
  }

  /** See {@link SqlEngine#temporaryFile}. */
  String temporary(Object key, Consumer<Store> writer) {
    String path = temporary.get(key);
    if (path == null) {
      path = newPath();
      writer.accept(LocalStore.at(path));
      temporary.put(key, path);
    }
    return path;
  }

  /**
   * Fetches a whole file, or all but its column chunks: the engine may read an index or a filter.
   */
  private Copy start(LocalCopy file, boolean whole) {
    Long size = file.remote().size("");
    if (size == null) {
      throw new TidemarkException(
          "%s is gone. Another run may have replaced it; run again."
              .formatted(file.remote().locate("")));
    }
    if (whole || size < WHOLE_BELOW_BYTES) {
      file.fetch(0, size);
      return new Copy(file, new ArrayList<>());
    }
    long footer = footerStart(file.remote(), size);
    file.fetch(footer, size);
    String query =
        """
        SELECT coalesce(field_id, column_id), start, start + total_compressed_size
        FROM (SELECT *, least(nullif(dictionary_page_offset, 0), data_page_offset) AS start FROM parquet_metadata(%1$s))
        JOIN (SELECT field_id, row_number() OVER () - 1 AS column_id FROM parquet_schema(%1$s) WHERE type IS NOT NULL) USING (column_id)
        ORDER BY start\
        """
            .formatted(DuckSql.paths(List.of(file.path())));
    List<Chunk> chunks =
        engine.query(query).stream()
            .map(
                row ->
                    new Chunk(
                        Integer.parseInt(row.get(0)),
                        Long.parseLong(row.get(1)),
                        Long.parseLong(row.get(2))))
            .toList();
    long position = 0;
    for (Chunk chunk : chunks) {
      file.fetch(position, chunk.from());
      position = chunk.to();
    }
    file.fetch(position, footer);
    return new Copy(file, new ArrayList<>(chunks));
  }

  private static long footerStart(Store file, long size) {
    try {
      return Footers.start(file, "", size);
    } catch (IOException e) {
      throw file.failure("", e);
    }
  }

  /** See {@link SqlEngine#write}. */
  boolean write(String location, Predicate<String> writer) {
    LocalCopy copy = Locations.isLocal(location) ? null : newCopy(location);
    String path = copy == null ? location : copy.path();
    FolderStore folderOfFile = LocalStore.at(path.substring(0, path.lastIndexOf('/')));
    String name = path.substring(path.lastIndexOf('/') + 1);
    folderOfFile.createFolders("");
    if (!writer.test(path)) {
      folderOfFile.delete(name);
      return false;
    }
    if (copy == null) {
      folderOfFile.sync(name);
    } else {
      copy.remote().copyIn(folderOfFile, name, "");
      copies.put(location, new Copy(copy, new ArrayList<>()));
    }
    return true;
  }

  void clear() {
    if (used) {
      used = false;
      copies.clear();
      temporary.clear();
      Scratch.store().delete(folder);
    }
  }
}
