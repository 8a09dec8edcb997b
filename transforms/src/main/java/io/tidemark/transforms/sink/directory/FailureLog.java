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

  private record StoredFailure(String runId, String at, List<StoredReport> tables) {}

  void add(String runId, List<TableReport> failed) {
    store.createIfAbsent(
        folder + "/" + runId + ".json",
        Json.write(new StoredFailure(runId, Instant.now().toString(), StoredReport.of(failed))));
    List<Store.Item> files = store.list(folder);
    for (Store.Item old : files.subList(0, Math.max(0, files.size() - KEPT))) {
      store.delete(folder + "/" + old.name());
    }
  }

  void clear() {
    store.delete(folder);
  }

  Stream<PastRun> runs() {
    return store.list(folder).stream()
        .filter(item -> item.name().matches("\\d.*\\.json"))
        .map(item -> Json.read(store, folder + "/" + item.name(), StoredFailure.class))
        .filter(Objects::nonNull)
        .map(run -> new PastRun(null, run.runId, run.at, StoredReport.toReports(run.tables)));
  }
}
