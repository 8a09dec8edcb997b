package io.tidemark.transforms.sink.directory;

/**
 * Makes a table's folder match a committed entry. Any process may repeat that, from any point and
 * at the same time as another.
 */
interface Publisher {
  /** Called once, before the entry is created. */
  void prepare();

  boolean isPending();

  /** Publishes, and moves removed files into a new folder of the trash. */
  void publish(String trash);
}
