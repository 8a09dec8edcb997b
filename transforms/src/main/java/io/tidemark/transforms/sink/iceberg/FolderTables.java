package io.tidemark.transforms.sink.iceberg;

import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.util.List;

/** A location with one Iceberg table in each folder, and no catalogue server. */
record FolderTables(Stores stores, Store store) implements Tables {
  @Override
  public String name() {
    return store.locate("");
  }

  @Override
  public void prepareToWrite() {
    store.requireWritable("");
  }

  @Override
  public List<String> tableNames() {
    return store.list("").stream().filter(Store.Item::folder).map(Store.Item::name).toList();
  }

  @Override
  public TableVersions versionsOf(String table) {
    return new MetadataFiles(stores, store, table);
  }
}
