package io.tidemark.transforms.store;

import io.tidemark.transforms.fault.TidemarkException;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A tree of files. Paths are relative to its root, with {@code /} between names. A fault is a
 * {@link TidemarkException} that names the path.
 */
public interface Store {
  /** A file or folder in a listing. */
  record Item(String name, boolean folder, long bytes, Instant modified) {}

  /** Returns the store at a directory or URI, without touching it. */
  static Store at(String location) {
    return LocalStore.at(location);
  }

  /** Returns a path as users and SQL engines name it. */
  String locate(String path);

  /** Fails unless files can be created in the folder. Changes nothing. */
  void requireWritable(String folder);

  /** Starts a new file, and its folders. Closing the stream makes the content durable. */
  OutputStream create(String path);

  /**
   * Creates a file, and its folders, atomically and durably.
   *
   * @return false if it exists. After an exception it may or may not have been created
   */
  boolean createIfAbsent(String path, byte[] content);

  /** Returns a file's content, or null if it does not exist. */
  byte @Nullable [] read(String path);

  /** Returns what a folder holds, by name; nothing if it does not exist. */
  List<Item> list(String folder);

  /** Returns the size of each thing in a folder, by name. */
  default Map<String, Long> sizes(String folder) {
    return list(folder).stream().collect(Collectors.toMap(Item::name, Item::bytes));
  }

  boolean exists(String path);

  /** Creates a folder and its parents. */
  void createFolders(String path);

  /** Creates a new folder, and its parents, that only this user can look into. */
  void createPrivateFolder(String path);

  /** Creates a folder only if its parent exists. */
  void createFolderInExisting(String path);

  /**
   * Renames a file or folder atomically.
   *
   * @return false, with nothing changed, if the source or the destination's parent is missing, or
   *     the destination exists
   */
  boolean move(String from, String to);

  /**
   * Creates a durable copy, and its folders, of the file at a location that may be in another
   * store.
   */
  void copyIn(String location, String path);

  /** Makes a file or a folder's list of names durable. */
  void sync(String path);

  /** Deletes a folder if it is empty. */
  void deleteIfEmpty(String folder);

  /** Deletes a file, or a folder with all that it holds. */
  void delete(String path);

  /** Describes an I/O error on a stream of this store. */
  TidemarkException failure(String path, IOException cause);
}
