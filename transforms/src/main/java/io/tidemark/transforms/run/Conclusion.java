package io.tidemark.transforms.run;

import static java.util.stream.Collectors.joining;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Parallel;
import io.tidemark.transforms.fault.Termination;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.sink.Transaction;
import io.tidemark.transforms.store.Json;
import java.util.ArrayList;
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

  /** Returns the result of a run that ends before it reads a row, or else null. */
  public static @Nullable RunResult resultIfNothingIsToBeRead(Run run, RunPlan plan) {
    boolean stops = run.settings().load().onFailure() == LoadSettings.OnFailure.STOP;
    if (!plan.tables().isEmpty() && (plan.refused().isEmpty() || !stops)) {
      return null;
    }
    List<TableReport> reports = new ArrayList<>(plan.refused());
    plan.tables().forEach(table -> reports.add(table.failed(STOPPED)));
    return new RunResult(
        plan.runId(), plan.isOneInstant(), reports, null, plan.contested().keySet(), Map.of());
  }

  /**
   * Records for {@code status} the tables that a terminated run will never commit. Their finished
   * ranges stay for the next run.
   */
  public static void recordTermination(Run run, RunPlan plan) {
    Parallel.map(
        plan.targets().values(),
        run.output().concurrentCommits(),
        planned -> {
          Transaction transaction = run.transaction(planned);
          if (transaction.recover().isEmpty()) {
            transaction.target().log().recordFailure(run.id(), terminated(plan, planned.name()));
          }
          return planned;
        });
    run.notes().forget(null);
  }

  private static List<TableReport> terminated(RunPlan plan, String target) {
    return plan.tables().stream()
        .filter(table -> table.target().equals(target))
        .map(table -> table.failed(Termination.STOPPED))
        .toList();
  }

  /** Writes the report, if no launcher will, and throws if a table was not committed. */
  public static void conclude(Run run, RunResult result) {
    report(run, RunReport.of(result, run.launched(), List.of()));
    if (!result.succeeded()) {
      throw new TidemarkException(describe(result.uncommitted().stream()));
    }
  }

  /** Returns one line for each table, with its message. */
  static String describe(Stream<TableReport> tables) {
    return tables.map(table -> table.source() + ": " + table.message()).collect(joining("\n"));
  }

  public static void report(Run run, Object report) {
    String location = run.settings().report();
    if (location != null) {
      run.stores().at(location).overwrite("", Json.write(report));
    }
  }
}
