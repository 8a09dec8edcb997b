package io.tidemark.transforms.sink.directory;

import io.tidemark.transforms.format.StoredReport;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.sink.PastRun;
import io.tidemark.transforms.store.Json;
import io.tidemark.transforms.store.Store;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** The latest runs that failed on a table, one file each. */
record FailureLog(Store store, String folder) {
  private static final int KEPT = 50;

  private record StoredNote(String runId, String at, List<StoredReport> tables) {}

  void add(String runId, List<TableReport> failed) {
    store.createIfAbsent(
        folder + "/" + runId + ".json",
        Json.write(new StoredNote(runId, Instant.now().toString(), StoredReport.of(failed))));
    List<Store.Item> notes = store.list(folder);
    notes
        .subList(0, Math.max(0, notes.size() - KEPT))
        .forEach(note -> store.delete(folder + "/" + note.name()));
  }

  void clear() {
    store.delete(folder);
  }

  Stream<PastRun> notes() {
    return store.list(folder).stream()
        .filter(item -> item.name().matches("\\d.*\\.json"))
        .map(item -> Json.read(store, folder + "/" + item.name(), StoredNote.class))
        .filter(Objects::nonNull)
        .map(note -> new PastRun(null, note.runId, note.at, StoredReport.toReports(note.tables)));
  }
}
