package io.tidemark.transforms.sink.directory;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.store.Store;

/**
 * Makes a table's folder match a committed entry. Any process may repeat that, from any point and
 * at the same time as another.
 */
abstract class Publisher<S extends Store> {
  final S store;
  final String table;
  final Manifest manifest;
  final Manifest.Publication publication;
  final String staging;

  /** A path within the staging folder that exists until the entry is published. */
  final String attempt;

  Publisher(S store, String table, String stagingRoot, Manifest manifest) {
    this.store = store;
    this.table = table;
    this.manifest = manifest;
    this.publication = manifest.publication();
    this.staging = stagingRoot + "/" + publication.staging();
    this.attempt = staging + "/" + publication.attempt();
  }

  /** Called once, before the entry is created. */
  abstract void prepare();

  /** Publishes a pending entry, and moves the removed files into a new folder of the trash. */
  abstract void publish(String trash);

  final boolean isPending() {
    return store.exists(attempt);
  }

  /**
   * Returns the error for files that are still staged after their move. A failed move alone is no
   * error, because another process has usually made it. The error keeps the staging folder from
   * being cleared.
   */
  final TidemarkException notMoved() {
    return new TidemarkException(
        "The committed files in %s could not be moved into %s. Check that it is an ordinary folder."
            .formatted(store.locate(staging), store.locate(table)));
  }
}
