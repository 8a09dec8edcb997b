package io.tidemark.transforms.sink.directory;

import io.tidemark.transforms.schema.Destination;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.util.List;

/** A directory with one folder per table. All else is in {@code _tidemark}, which readers skip. */
public final class DirectoryOutput implements Output {
  static final String TABLES = "_tidemark/tables";

  /** Holds a marker for each table that was reset, so that other tables' runs empty its trash. */
  static final String RESET = "_tidemark/reset";

  private static final String RUNS = "_tidemark/runs";

  private final Stores stores;
  private final Store store;

  public DirectoryOutput(Stores stores, Store store) {
    this.stores = stores;
    this.store = store;
  }

  @Override
  public String location() {
    return store.locate("");
  }

  @Override
  public Destination destination() {
    return Destination.FILES;
  }

  @Override
  public void prepareToWrite() {
    store.requireWritable("");
    for (Store.Item marker : store.list(RESET)) {
      DirectoryTarget target = new DirectoryTarget(stores, store, marker.name());
      target.clearExpiredTrash();
      if (!target.hasTrash()) {
        store.delete(RESET + "/" + marker.name());
      }
    }
  }

  @Override
  public List<String> tableNames() {
    return targetNames().stream()
        .filter(name -> new DirectoryTarget(stores, store, name).isStored())
        .toList();
  }

  @Override
  public Target target(String name) {
    return new DirectoryTarget(stores, store, name);
  }

  @Override
  public List<String> targetNames() {
    return store.list(TABLES).stream().filter(Store.Item::folder).map(Store.Item::name).toList();
  }

  /** A commit spends most of its time waiting, for the disk or for readers. */
  @Override
  public int concurrentCommits() {
    return 128;
  }

  @Override
  public Stores stores() {
    return stores;
  }

  @Override
  public Store store() {
    return store;
  }

  @Override
  public String runsFolder() {
    return RUNS;
  }
}
