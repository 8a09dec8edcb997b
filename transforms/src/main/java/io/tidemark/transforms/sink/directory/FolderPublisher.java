package io.tidemark.transforms.sink.directory;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.store.FolderStore;
import java.time.Duration;
import java.util.List;

/**
 * Publishes on a store that can rename, so that a plain reader gets the old rows, the new rows or
 * an error.
 *
 * <ul>
 *   <li>A new table arrives by one rename of its folder, and a single new file by one rename of its
 *       own.
 *   <li>Any other change is made behind a <i>barrier</i>: a file in the table's folder that is not
 *       Parquet. A reader that lists the barrier fails, whether or not the barrier is still there
 *       when it is opened.
 * </ul>
 *
 * <p>Swapping in a whole new folder would not do. Readers list the names first and look each one up
 * afterwards, and they silently skip a file that has gone in between. For the same reason the
 * barrier stands for {@link FolderStore#listingTime} before and after the change.
 *
 * <p>Every step is a rename from or into the entry's staging, which is never made again, so a late
 * publisher finds nothing to do.
 */
final class FolderPublisher extends Publisher<FolderStore> {
  private static final String BARRIER_TEXT =
      "Tidemark is changing this folder. If this file stays, the next extract or compact finishes"
          + " the change and removes it.\n";

  private final String barrier;
  private final Duration listingTime;

  FolderPublisher(FolderStore store, String table, String stagingRoot, Manifest manifest) {
    super(store, table, stagingRoot, manifest);
    this.barrier = table + "/commit-" + manifest.entry() + "-in-progress.parquet";
    this.listingTime =
        store.listingTime(manifest.files().size() + publication.removed().size() + 1);
  }

  private boolean needsBarrier() {
    return publication.added().size() + publication.removed().size() > 1;
  }

  @Override
  void prepare() {
    store.createFolders(attempt + "/removed");
    if (needsBarrier()) {
      store.overwrite(attempt + "/barrier", BARRIER_TEXT.getBytes(UTF_8));
    }
    store.sync(attempt);
    store.sync(staging);
  }

  @Override
  void publish(String trash) {
    if (!createTable() && !(publication.added().isEmpty() && publication.removed().isEmpty())) {
      changeTable();
    }
    if (manifest.isReset()) {
      store.deleteIfEmpty(table);
    }
    if (!publication.removed().isEmpty()) {
      store.createFolders(trash.substring(0, trash.lastIndexOf('/')));
      store.move(attempt + "/removed", trash);
    }
    store.move(attempt, attempt + "-done");
  }

  /** Returns false if the table's folder exists. */
  private boolean createTable() {
    if (store.exists(table)) {
      return false;
    }
    store.createFolderInExisting(gathered());
    publication.added().forEach(name -> store.move(staging + "/" + name, gathered() + "/" + name));
    store.sync(gathered());
    boolean created = store.move(gathered(), table);
    store.sync("");
    return created;
  }

  private void changeTable() {
    if (needsBarrier()) {
      store.move(attempt + "/barrier", barrier);
      settle();
    }
    for (String from : List.of(staging, gathered())) {
      waitingIn(from).forEach(name -> store.move(from + "/" + name, table + "/" + name));
    }
    if (!waitingIn(staging).isEmpty() || !waitingIn(gathered()).isEmpty()) {
      throw notMoved();
    }
    for (String path : publication.removed()) {
      store.move(table + "/" + path, attempt + "/removed/" + DataFile.nameOf(path));
    }
    // Format 1 kept its files in subfolders.
    publication.removed().stream()
        .filter(path -> path.contains("/"))
        .map(path -> table + "/" + path.substring(0, path.indexOf('/')))
        .distinct()
        .forEach(store::deleteIfEmpty);
    if (needsBarrier()) {
      settle();
      store.delete(barrier);
    }
    store.sync(table);
  }

  /** Makes the folder durable as it is, and lets the listings that are under way end. */
  private void settle() {
    store.sync(table);
    Retry.pause(listingTime);
  }

  /** Where the files of a new table wait for the rename of their folder. */
  private String gathered() {
    return attempt + "/table";
  }

  private List<String> waitingIn(String folder) {
    return publication.added().stream().filter(store.sizes(folder)::containsKey).toList();
  }
}
