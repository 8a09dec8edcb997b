package io.tidemark.transforms.maintenance;

import static io.tidemark.transforms.plan.TableReport.Status.COMMITTED;
import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.DroppedRows;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.schema.Destination;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.sink.FileChanges;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.sink.PendingCommit;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.sink.TargetReader;
import io.tidemark.transforms.sink.TargetState;
import io.tidemark.transforms.sink.Transaction;
import io.tidemark.transforms.store.Stores;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Restores an earlier commit's rows and state, by a new commit that can itself be undone. */
public final class Rollback {
  private Rollback() {}

  /**
   * Returns a report for each source.
   *
   * @param toRun the number of the commit to return to, or null for the one before the last
   */
  public static List<TableReport> run(
      Output output, String name, @Nullable Long toRun, String runId) {
    Target target = output.target(name);
    target.prepareToWrite();
    TargetState state = target.state();
    long entry = toRun != null ? toRun : state.entry() - 1;
    if (entry < 0 || entry >= state.entry()) {
      throw new TidemarkException(
          state.entry() == 0
              ? "It has no commit to undo."
              : "Its last run is %s, so --toRun must be from 0 to %s."
                  .formatted(state.entry(), state.entry() - 1));
    }
    if (!output.destination().has(Destination.Capability.PLAIN_FILES)) {
      return target.rollBack(entry, runId);
    }
    TargetReader.Earlier earlier = target.reader().earlier(entry);
    if (earlier.state().schema() == null) {
      return target.reset(runId);
    }
    return Restaging.commit(
        new Transaction(target, state.entry(), runId),
        output.stores(),
        staging -> restore(name, state, earlier, output.stores(), staging),
        commit -> true);
  }

  /** Stages copies of the earlier files, except those that the table still has. */
  private static PendingCommit restore(
      String name,
      TargetState present,
      TargetReader.Earlier earlier,
      Stores stores,
      StagingArea staging) {
    TargetState past = earlier.state();
    TableSchema schema = requireNonNull(past.schema());
    Drift drift = Drift.toCurrentFormat(schema);
    Set<DataFile> staying = new HashSet<>(drift.schema().equals(schema) ? past.files() : List.of());
    staying.retainAll(Set.copyOf(present.files()));
    List<String> locations =
        past.files().stream()
            .map(file -> requireNonNull(earlier.locations().get(file.path())))
            .toList();
    FileRows all = new FileRows(past.files(), locations, schema, drift);

    String message = "rollback: restored run " + past.entry();
    List<TableReport> reports = new ArrayList<>();
    List<DataFile> restored = new ArrayList<>();
    for (var source : past.sources().entrySet()) {
      FileRows rows = all.only(file -> file.source().equals(source.getKey()));
      FileRows gone = rows.only(file -> !staying.contains(file));
      DroppedRows none = new DroppedRows(staging.engine());
      restored.addAll(Restaging.copies(gone, none, source.getValue().key(), stores, staging));
      String watermark = source.getValue().change().watermark();
      reports.add(
          TableReport.of(source.getKey(), name, COMMITTED, message, rows.rows(), 0, watermark));
    }
    List<DataFile> removed =
        present.files().stream().filter(file -> !staying.contains(file)).toList();
    FileChanges files = FileChanges.of(restored, removed).keepingRemoved();
    return new PendingCommit(drift.schema(), past.sources(), Map.of(), reports, files);
  }
}
