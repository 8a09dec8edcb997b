package io.tidemark.transforms.format;

import io.tidemark.transforms.sink.SourceState;
import io.tidemark.transforms.store.Store;
import java.util.Map;

/** The file with a target's {@link StoredCheck}. */
public record CheckFile(Store store, String path) {
  public void write(Map<String, SourceState> states) {
    store.replace(path, StoredCheck.write(states));
  }

  /** A commit calls this, so that a run which changes nothing never adds a file. */
  public void createIfAbsent() {
    if (!store.exists(path)) {
      store.overwrite(path, StoredCheck.write(Map.of()));
    }
  }

  public Map<String, SourceState> applyTo(Map<String, SourceState> committed) {
    return committed.isEmpty()
        ? committed
        : StoredCheck.apply(store.read(path), store.locate(path), committed);
  }
}
