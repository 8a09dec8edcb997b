package io.tidemark.transforms.maintenance;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.WriteMode;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.DroppedRows;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.merge.files.History;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.schema.EpochTime;
import io.tidemark.transforms.sink.FileChanges;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.sink.PendingCommit;
import io.tidemark.transforms.sink.SourceState;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.sink.TargetState;
import io.tidemark.transforms.sink.Transaction;
import io.tidemark.transforms.store.Stores;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Writes the latest row of each key of an appended table to another target, in one commit. */
public final class LatestRows {
  private LatestRows() {}

  /**
   * Replaces what an earlier snapshot wrote there, and returns a report for each source.
   *
   * @param asOf leaves out the versions stamped after this time, in microseconds, or null
   */
  public static List<TableReport> write(
      Output from, String name, Output to, @Nullable Long asOf, String runId) {
    Target history = from.target(name);
    TargetState state = history.state().requireIntact(history.location());
    state
        .sources()
        .forEach(
            (source, stored) -> {
              if (!stored.hasVersions()) {
                throw new TidemarkException(
                    stored.mode() == WriteMode.APPEND
                        ? "%s has no key, so the latest version of a row cannot be told. Extract it with --primaryKeys."
                            .formatted(source)
                        : "%s was written with --writeMode=%s, so it holds no history. Read its folder as it is."
                            .formatted(source, stored.mode()));
              }
              Long completeFrom = stored.retention().completeFrom();
              if (asOf != null && completeFrom != null && asOf < completeFrom) {
                throw new TidemarkException(
                    "compact has removed versions of %s, so it is known only from %s on. Give a later --asOf, and extract with --retainHistory=true from now on."
                        .formatted(source, EpochTime.instant(completeFrom)));
              }
            });
    Target target = to.target(name);
    target.prepareToWrite();
    TargetState earlier = target.state();
    if (!earlier.foreign().isEmpty()
        || !earlier.sources().values().stream().allMatch(SourceState::isSnapshot)) {
      throw new TidemarkException(
          "%s holds something other than a snapshot. Choose another --to."
              .formatted(target.location()));
    }
    List<TableReport> reports = new ArrayList<>();
    Restaging.commit(
        new Transaction(target, earlier.entry(), runId),
        to.stores(),
        staging -> {
          Drift drift = Drift.toCurrentFormat(requireNonNull(state.schema()));
          List<DataFile> files = new ArrayList<>();

          Map<String, SourceState> sources = new TreeMap<>();
          state
              .sources()
              .forEach(
                  (source, stored) -> {
                    long started = System.nanoTime();
                    List<DataFile> its =
                        stage(
                            state.rowsOf(source, history.location(), drift),
                            stored,
                            asOf,
                            from.stores(),
                            staging);
                    files.addAll(its);
                    sources.put(source, stored.asSnapshot());
                    reports.add(
                        TableReport.of(
                                source,
                                name,
                                TableReport.Status.COMMITTED,
                                "snapshot"
                                    + (asOf == null ? "" : " as of " + EpochTime.instant(asOf)),
                                its.stream().mapToLong(DataFile::rows).sum(),
                                0,
                                null)
                            .written(
                                its.stream().mapToLong(DataFile::bytes).sum(),
                                0,
                                (System.nanoTime() - started) / 1e9));
                  });
          return new PendingCommit(
              drift.schema(), sources, Map.of(), reports, FileChanges.of(files, earlier.files()));
        });
    return reports;
  }

  private static List<DataFile> stage(
      FileRows rows, SourceState stored, @Nullable Long asOf, Stores stores, StagingArea staging) {
    DroppedRows dropped = new DroppedRows(staging.engine());
    History history = new History(dropped, rows, stored.key());
    if (asOf != null) {
      history.dropUpdatedAfter(asOf);
    }
    history.dropSuperseded(
        (asOf == null || asOf >= stored.extractedAt()) ? Long.valueOf(stored.extractedAt()) : null);
    return Restaging.copies(rows, dropped, stored.key(), stores, staging);
  }
}
