package io.tidemark.transforms.run;

import static java.util.stream.Collectors.joining;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Termination;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.sink.Transaction;
import io.tidemark.transforms.store.Json;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The ways in which a run ends, apart from committing. */
public final class Conclusion {
  /** What {@code --onFailure=stop} makes of the tables that did not fail themselves. */
  public static final Failure STOPPED =
      new Failure(
          Failure.Kind.SKIPPED,
          "Not committed, because another table failed and --onFailure is stop.");

  private Conclusion() {}

  /** Returns the record of a run that ends before it reads a row, or else null. */
  public static @Nullable RunResult resultIfNothingIsToBeRead(Run run, RunPlan plan) {
    if (!plan.tables().isEmpty()
        && (plan.refused().isEmpty()
            || run.settings().load().onFailure() != LoadSettings.OnFailure.STOP)) {
      return null;
    }
    Stream<TableReport> stopped =
        plan.tables().stream()
            .map(table -> TableReport.failed(table.label(), table.spec().target(), STOPPED));
    return new RunResult(
        plan.runId(),
        plan.isOneInstant(),
        Stream.concat(plan.refused().stream(), stopped).toList(),
        null,
        plan.contested().keySet(),
        Map.of());
  }

  /**
   * Notes for {@code status} the tables that a run will never commit. Their finished ranges stay
   * for the next run.
   */
  public static void recordTermination(Run run, RunPlan plan) {
    Parallel.map(
        plan.targets().values(),
        run.output().concurrentCommits(),
        planned -> {
          Transaction transaction = run.transaction(planned);
          if (transaction.recover().isEmpty()) {
            transaction
                .target()
                .log()
                .recordFailure(
                    run.id(),
                    plan.tables().stream()
                        .filter(table -> table.spec().target().equals(planned.name()))
                        .map(
                            table ->
                                TableReport.failed(
                                    table.label(), planned.name(), Termination.STOPPED))
                        .toList());
          }
          return planned;
        });
    run.notes().forget(null);
  }

  /** Writes the report, if no launcher will, and throws if a table was not committed. */
  public static void conclude(Run run, RunResult record) {
    report(run, RunReport.of(record, run.launched(), List.of()));
    if (!record.succeeded()) {
      throw new TidemarkException(
          record.tables().stream()
              .filter(table -> table.status() != TableReport.Status.COMMITTED)
              .map(table -> table.source() + ": " + table.message())
              .collect(joining("\n")));
    }
  }

  public static void report(Run run, Object report) {
    String location = run.settings().report();
    if (location != null) {
      run.stores().at(location).overwrite("", Json.write(report));
    }
  }
}
