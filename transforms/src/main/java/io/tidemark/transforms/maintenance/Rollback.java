package io.tidemark.transforms.maintenance;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.DroppedRows;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.sink.FileChanges;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.sink.PendingCommit;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.sink.TargetReader;
import io.tidemark.transforms.sink.TargetState;
import io.tidemark.transforms.sink.Transaction;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Restores the rows and the state of an earlier commit, by a new commit that can itself be undone.
 */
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
    TargetReader.Earlier earlier = target.reader().earlier(entry);
    TableSchema schema = earlier.state().schema();
    if (schema == null) {
      return target.reset(runId);
    }

    Drift drift = Drift.toCurrentFormat(schema);
    Set<DataFile> staying =
        new HashSet<>(drift.schema().equals(schema) ? earlier.state().files() : List.of());
    staying.retainAll(Set.copyOf(state.files()));
    List<TableReport> reports = new ArrayList<>();
    Restaging.commit(
        new Transaction(target, state.entry(), runId),
        output.stores(),
        staging -> {
          List<DataFile> restored = new ArrayList<>();

          earlier
              .state()
              .sources()
              .forEach(
                  (source, stored) -> {
                    List<DataFile> files =
                        earlier.state().files().stream()
                            .filter(file -> file.source().equals(source))
                            .toList();
                    FileRows rows =
                        new FileRows(
                            files,
                            files.stream()
                                .map(file -> requireNonNull(earlier.locations().get(file.path())))
                                .toList(),
                            schema,
                            drift);
                    restored.addAll(
                        Restaging.copies(
                            rows.only(file -> !staying.contains(file)),
                            new DroppedRows(staging.engine()),
                            stored.key(),
                            output.stores(),
                            staging));
                    reports.add(
                        TableReport.of(
                            source,
                            name,
                            TableReport.Status.COMMITTED,
                            "rollback: restored run " + entry,
                            rows.rows(),
                            0,
                            stored.change().watermark()));
                  });
          return new PendingCommit(
              drift.schema(),
              earlier.state().sources(),
              Map.of(),
              reports,
              FileChanges.of(
                      restored,
                      state.files().stream().filter(file -> !staying.contains(file)).toList())
                  .keepingRemoved());
        });
    return reports;
  }
}
