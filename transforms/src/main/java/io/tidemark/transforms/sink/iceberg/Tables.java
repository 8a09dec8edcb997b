package io.tidemark.transforms.sink.iceberg;

import io.tidemark.transforms.store.Store;
import java.util.List;

/** A set of Iceberg tables, whose files lie in one store. */
interface Tables {
  /** Returns what follows {@code iceberg:} in the value of {@code --output}. */
  String name();

  Store store();

  /** Fails unless a run could create tables here. */
  void prepareToWrite();

  /** Returns the names of its tables, which may include other people's. */
  List<String> tableNames();

  /** Returns the versions of a table, whether or not the table exists. */
  TableVersions versionsOf(String table);
}
