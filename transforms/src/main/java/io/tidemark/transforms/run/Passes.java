package io.tidemark.transforms.run;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.plan.TableReport;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The passes of a run. The first reads all tables from one snapshot. A table that was locked or
 * changed meanwhile is <i>contested</i>: the others commit, and it goes to another pass under a new
 * snapshot, up to {@code --retryCount} times.
 */
public final class Passes {
  private final Run first;
  private final RunListener listener;
  private final Map<String, TableReport> reports = new LinkedHashMap<>();
  private Set<String> pending = Set.of();
  private @Nullable RunResult firstRecord;
  private boolean oneSnapshot = true;

  private Passes(Run first, RunListener listener) {
    this.first = first;
    this.listener = listener;
  }

  /**
   * Makes passes, and returns what became of each table in the end. It throws only what the first
   * pass does.
   *
   * @param pass reads and commits the tables of the run that it is given
   */
  public static RunResult of(Run first, RunListener listener, Function<Run, RunResult> pass) {
    return new Passes(first, listener).make(pass);
  }

  private RunResult make(Function<Run, RunResult> pass) {
    try {
      first.retry().on(Set.of(Failure.Kind.CONTESTED), () -> next(pass), listener::retrying);
    } catch (TidemarkException e) {
      // The reports say which tables stayed contested.
      if (firstRecord == null) {
        throw e;
      }
    }
    return new RunResult(
        requireNonNull(firstRecord).runId(),
        oneSnapshot,
        List.copyOf(reports.values()),
        null,
        pending,
        Map.of());
  }

  private boolean next(Function<Run, RunResult> pass) {
    try {
      RunResult record = pass.apply(firstRecord == null ? first : first.again(pending));
      firstRecord = requireNonNullElse(firstRecord, record);
      absorb(record);
    } catch (TidemarkException | BadOptionException e) {
      if (firstRecord == null && e instanceof BadOptionException) {
        throw e;
      }
      // The pass has used up retries of its own.
      failPending(Failure.of(e));
      throw new TidemarkException(Failure.Kind.PERMANENT, Failure.of(e).message(), e);
    }
    if (pending.isEmpty()) {
      return true;
    }
    throw new TidemarkException(
        new Failure(
            Failure.Kind.CONTESTED,
            pending.stream()
                .map(label -> requireNonNull(reports.get(label)))
                .filter(report -> report.status().isError())
                .map(report -> report.source() + ": " + report.message())
                .collect(joining("\n"))));
  }

  private void absorb(RunResult record) {
    boolean othersCommitted = reports.values().stream().anyMatch(Passes::isCommitted);
    Map<String, TableReport> earlier = Map.copyOf(reports);
    // This stands for each table that the pass does not report.
    failPending(new Failure(Failure.Kind.PERMANENT, "It was dropped or renamed during the run."));
    for (TableReport report : record.tables()) {
      boolean later = othersCommitted && isCommitted(report);
      reports.put(
          report.source(),
          later
              ? report.readLaterBecause(
                  firstSentence(requireNonNull(earlier.get(report.source())).message()))
              : report);
      oneSnapshot &= !later;
    }
    oneSnapshot &= record.oneSnapshot();
    pending = deferred(record);
  }

  /**
   * With {@code --onFailure=stop}, the tables that were held back go along, unless one has failed
   * for good.
   */
  private Set<String> deferred(RunResult record) {
    if (first.settings().load().onFailure() != LoadSettings.OnFailure.STOP
        || record.contested().isEmpty()) {
      return record.contested();
    }
    List<TableReport> left =
        record.tables().stream().filter(report -> !isCommitted(report)).toList();
    return left.stream()
            .allMatch(
                report ->
                    report.status() == TableReport.Status.SKIPPED
                        || record.contested().contains(report.source()))
        ? left.stream().map(TableReport::source).collect(Collectors.toSet())
        : Set.of();
  }

  private void failPending(Failure failure) {
    pending.forEach(
        label ->
            reports.put(
                label,
                TableReport.failed(label, requireNonNull(reports.get(label)).target(), failure)));
  }

  /** Returns the cause in a message, without the way out. */
  private static String firstSentence(String message) {
    return message.replaceFirst("(?s)(?<=\\.) .*", "");
  }

  private static boolean isCommitted(TableReport report) {
    return report.status() == TableReport.Status.COMMITTED;
  }
}
