package io.tidemark.transforms.sink.iceberg;

import io.tidemark.options.CatalogSettings;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.util.List;

/** A namespace of a catalogue. Tidemark's tables lie below the namespace's location. */
record CatalogTables(CatalogClient client, Stores stores, Store store, String runId)
    implements Tables {
  /** A table whose files lie elsewhere, where Tidemark may have no access. */
  static final class ElsewhereException extends TidemarkException {
    private static final long serialVersionUID = 1L;

    ElsewhereException(String location, String home) {
      super(
          "The catalogue has a table of this name at %s. Tidemark did not write it there, since it keeps this namespace's tables below %s. Choose another --output or --targetNames."
              .formatted(location, home));
    }
  }

  static CatalogTables of(CatalogSettings settings, Stores stores, String runId) {
    CatalogClient client = CatalogClient.of(settings, stores);
    CatalogTables tables = new CatalogTables(client, stores, stores.at(client.home), runId);
    client.files.openTo(tables);
    return tables;
  }

  /** Returns a location's path within the store, or throws {@link ElsewhereException}. */
  String pathOf(String location) {
    String home = store.locate("") + "/";
    String normalized = StoreFileIO.normalized(location).replaceFirst("/$", "");
    if (!normalized.startsWith(home)) {
      throw new ElsewhereException(location, home);
    }
    return normalized.substring(home.length());
  }

  @Override
  public String name() {
    return client.namespace.toString();
  }

  @Override
  public void prepareToWrite() {
    store.requireWritable("");
    client.createNamespaceIfAbsent();
  }

  @Override
  public List<String> tableNames() {
    return client.tableNames();
  }

  @Override
  public TableVersions versionsOf(String table) {
    return new CatalogVersions(this, table);
  }
}
