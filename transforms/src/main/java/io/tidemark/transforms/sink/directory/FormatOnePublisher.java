package io.tidemark.transforms.sink.directory;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.store.FolderStore;
import java.util.List;
import java.util.Set;

/**
 * Finishes a commit in format 1 whose run died, from whichever step that run had reached.
 *
 * <p>New files alone arrive by one rename of their run folder. Otherwise the table's folder is
 * moved aside, changed and moved back.
 *
 * <p>Every step is a rename from or into the entry's attempt folder, which is never made again, so
 * a late publisher finds nothing to do.
 */
final class FormatOnePublisher extends Publisher<FolderStore> {
  FormatOnePublisher(FolderStore store, String table, String stagingRoot, Manifest manifest) {
    super(store, table, stagingRoot, manifest);
  }

  @Override
  void prepare() {
    throw new IllegalStateException("Nothing is committed in format 1 any more.");
  }

  @Override
  void publish(String trash) {
    String runFolder = Column.RUN.name() + "=" + manifest.entry();
    boolean addsOneFolder =
        publication.removed().isEmpty()
            && folders(publication.added()).stream().allMatch(runFolder::equals);
    String open = attempt + "/open";
    String closed = attempt + "/closed";
    if (addsOneFolder) {
      moveAddedInto(open + "/added");
      store.move(open, closed);
      for (String folder : folders(publication.added())) {
        if (store.exists(closed + "/added/" + folder)) {
          store.createFolderInExisting(table);
          moveIntoPlace(closed + "/added/" + folder, table + "/" + folder);
        }
      }
    } else {
      store.move(table, open + "/table");
      store.createFolderInExisting(open + "/table");
      for (String path : publication.removed()) {
        store.move(open + "/table/" + path, open + "/removed/" + DataFile.nameOf(path));
      }
      moveAddedInto(open + "/table");
      // With "open" gone, no late publisher can move the table aside again.
      store.move(open, closed);
      folders(publication.removed())
          .forEach(folder -> store.deleteIfEmpty(closed + "/table/" + folder));
      moveIntoPlace(closed + "/table", table);
      if (publication.keepsRemoved()) {
        store.createFolders(trash.substring(0, trash.lastIndexOf('/')));
        store.move(closed + "/removed", trash);
      }
    }
    store.sync(table);
    store.sync("");
    store.move(attempt, attempt + "-done");
  }

  private void moveAddedInto(String parent) {
    List<String> folders = folders(publication.added());
    folders.forEach(folder -> store.createFolderInExisting(parent + "/" + folder));
    publication
        .added()
        .forEach(path -> store.move(staging + "/" + DataFile.nameOf(path), parent + "/" + path));
    folders.forEach(folder -> store.sync(parent + "/" + folder));

    Set<String> left = store.sizes(staging).keySet();
    if (publication.added().stream().map(DataFile::nameOf).anyMatch(left::contains)) {
      throw notMoved();
    }
  }

  private void moveIntoPlace(String from, String to) {
    if (store.move(from, to) || !store.exists(from)) {
      return;
    }
    store.deleteIfEmpty(to);
    if (!store.move(from, to) && store.exists(from)) {
      throw new TidemarkException(
          "%s is in the way of committed files. Move it elsewhere, and the next run puts them in place."
              .formatted(store.locate(to)));
    }
  }

  private static List<String> folders(List<String> paths) {
    return paths.stream().map(path -> path.substring(0, path.indexOf('/'))).distinct().toList();
  }
}
