package io.tidemark.transforms.store;

import java.time.Duration;

/** A store with real folders, which can be renamed in one step. {@link #exists} sees them too. */
public interface FolderStore extends Store {
  /** Creates a folder and its parents. */
  void createFolders(String path);

  /** Creates a folder that only this user can look into, and its parents, unless it exists. */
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

  /** Returns how long a reader may need from the start of its listing of a folder to the end. */
  default Duration listingTime(int files) {
    return Duration.ofMillis(75).plusNanos(20_000L * files);
  }

  /** Makes a file or a folder's list of names durable. */
  void sync(String path);

  /** Deletes a folder if it is empty. */
  void deleteIfEmpty(String folder);
}
