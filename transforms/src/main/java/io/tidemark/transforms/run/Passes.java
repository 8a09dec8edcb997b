package io.tidemark.transforms.run;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The passes of a run. The first reads all tables from one snapshot. A table that was locked or
 * changed meanwhile is <i>contested</i>: the others commit, and it goes to another pass under a new
 * snapshot, up to {@code --retryCount} times.
 */
public final class Passes {
  private static final Logger LOG = LoggerFactory.getLogger(Passes.class);
  private final Run first;
  private final RunListener listener;
  private final Map<String, TableReport> reports = new LinkedHashMap<>();
  private Set<String> pending = Set.of();
  private @Nullable RunResult firstResult;
  private boolean oneSnapshot = true;

  private Passes(Run first, RunListener listener) {
    this.first = first;
    this.listener = listener;
  }

  /**
   * Makes passes, and returns the final report of each table. Only the first pass can make this
   * method throw.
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
      if (firstResult == null) {
        throw e;
      }
      LOG.info("No more passes are made. The report says why {} did not commit.", pending);
    }
    String runId = requireNonNull(firstResult).runId();
    return new RunResult(
        runId, oneSnapshot, List.copyOf(reports.values()), null, pending, Map.of());
  }

  /**
   * Makes one pass, which ends in one of three ways:
   *
   * <ol>
   *   <li>No table is left pending, and the method returns.
   *   <li>Some are contested. A {@code CONTESTED} failure asks the retry loop for another pass.
   *   <li>The pass fails as a whole. The pending tables fail with it, and no pass follows.
   * </ol>
   */
  private boolean next(Function<Run, RunResult> pass) {
    try {
      RunResult result = pass.apply(firstResult == null ? first : first.again(pending));
      firstResult = requireNonNullElse(firstResult, result);
      absorb(result);
    } catch (TidemarkException | BadOptionException e) {
      if (firstResult == null && e instanceof BadOptionException) {
        throw e;
      }
      // The pass has used up retries of its own.
      failPending(Failure.of(e));
      throw new TidemarkException(Failure.Kind.PERMANENT, Failure.of(e).message(), e);
    }
    if (pending.isEmpty()) {
      return true;
    }
    Stream<TableReport> left = pending.stream().map(label -> requireNonNull(reports.get(label)));
    String causes = Conclusion.describe(left.filter(report -> report.status().isError()));
    throw new TidemarkException(new Failure(Failure.Kind.CONTESTED, causes));
  }

  private void absorb(RunResult result) {
    boolean othersCommitted = reports.values().stream().anyMatch(Passes::isCommitted);
    Map<String, TableReport> earlier = Map.copyOf(reports);
    // This stands for each table that the pass does not report.
    failPending(new Failure(Failure.Kind.PERMANENT, "It was dropped or renamed during the run."));
    for (TableReport report : result.tables()) {
      if (othersCommitted && isCommitted(report)) {
        String cause = firstSentence(requireNonNull(earlier.get(report.source())).message());
        reports.put(report.source(), report.readLaterBecause(cause));
        oneSnapshot = false;
      } else {
        reports.put(report.source(), report);
      }
    }
    oneSnapshot &= result.oneSnapshot();
    pending = deferred(result);
  }

  /**
   * Returns the tables of the next pass. With {@code --onFailure=stop} the skipped tables join the
   * contested ones, and there is no next pass if a table has failed permanently.
   */
  private Set<String> deferred(RunResult result) {
    if (first.settings().load().onFailure() != LoadSettings.OnFailure.STOP
        || result.contested().isEmpty()) {
      return result.contested();
    }
    List<TableReport> left = result.uncommitted();
    boolean failedPermanently =
        left.stream()
            .anyMatch(
                each -> each.status().isError() && !result.contested().contains(each.source()));
    return failedPermanently ? Set.of() : left.stream().map(TableReport::source).collect(toSet());
  }

  private void failPending(Failure failure) {
    for (String label : pending) {
      String target = requireNonNull(reports.get(label)).target();
      reports.put(label, TableReport.failed(label, target, failure));
    }
  }

  /** Returns the cause in a message, without the advice that follows it. */
  private static String firstSentence(String message) {
    return message.replaceFirst("(?s)(?<=\\.) .*", "");
  }

  private static boolean isCommitted(TableReport report) {
    return report.status() == TableReport.Status.COMMITTED;
  }
}
