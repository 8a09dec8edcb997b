package io.tidemark.transforms.format;

import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.sink.PastRun;
import io.tidemark.transforms.store.Json;
import io.tidemark.transforms.store.Store;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** The latest runs that failed on a table, one file each. */
public record FailureLog(Store store, String folder) {
  private static final int KEPT = 50;

  private record StoredFailure(String runId, String at, List<StoredReport> tables) {}

  public void add(String runId, List<TableReport> failed) {
    store.createIfAbsent(
        folder + "/" + runId + ".json",
        Json.write(new StoredFailure(runId, Instant.now().toString(), StoredReport.of(failed))));
    List<Store.Item> files = store.list(folder);
    for (Store.Item old : files.subList(0, Math.max(0, files.size() - KEPT))) {
      store.delete(folder + "/" + old.name());
    }
  }

  public void clear() {
    store.delete(folder);
  }

  /** Returns the latest of some commits and the failures, newest first. */
  public List<PastRun> withCommits(Stream<PastRun> commits, int limit) {
    return Stream.concat(commits, runs())
        .sorted(Comparator.comparing((PastRun run) -> Instant.parse(run.at())).reversed())
        .limit(limit)
        .toList();
  }

  private Stream<PastRun> runs() {
    return store.list(folder).stream()
        .filter(item -> item.name().matches("\\d.*\\.json"))
        .map(item -> Json.read(store, folder + "/" + item.name(), StoredFailure.class))
        .filter(Objects::nonNull)
        .map(run -> new PastRun(null, run.runId, run.at, StoredReport.toReports(run.tables)));
  }
}
