package io.tidemark.transforms.run;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.RunRecord;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.target.Change;
import io.tidemark.transforms.target.Draft;
import io.tidemark.transforms.target.Target;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/** The last step: commits every target that can be, and writes the run's record. */
public final class Committer {
  /** What {@code --onFailure=stop} makes of the tables that did not fail themselves. */
  public static final Failure STOPPED =
      new Failure(
          Failure.Kind.SKIPPED,
          "Not committed, because another table failed and --onFailure is stop.");

  private final Run run;
  private final RunPlan plan;
  private final List<TableReport> reports = new ArrayList<>();

  public Committer(Run run) {
    this.run = run;
    this.plan = run.plan();
  }

  public RunRecord commit(Iterable<TargetWork> allWork) {
    RunRecord earlier = run.record();
    if (earlier != null) {
      return earlier;
    }
    Map<String, List<TargetWork>> byTarget =
        StreamSupport.stream(allWork.spliterator(), false)
            .collect(Collectors.groupingBy(TargetWork::target));
    List<Failure> failures =
        byTarget.values().stream().flatMap(List::stream).flatMap(Committer::failures).toList();
    // Tables that were read in time must wait too, or the next attempt would give the others
    // another instant.
    Failure lost =
        failures.stream()
            .filter(failure -> failure.kind() == Failure.Kind.SNAPSHOT_LOST)
            .findFirst()
            .orElse(null);
    boolean stops = run.settings().load().onFailure() == LoadSettings.OnFailure.STOP;
    reports.addAll(plan.refused());
    for (TargetPlan target : plan.targets().values()) {
      boolean stopped =
          stops
              && (!failures.isEmpty()
                  || reports.stream()
                      .anyMatch(report -> report.status() != TableReport.Status.COMMITTED));
      finish(
          target,
          byTarget.getOrDefault(target.name(), List.of()),
          lost != null ? lost : stopped ? STOPPED : null);
    }
    return run.storeOnce(
        Run.RECORD,
        new RunRecord(run.id(), plan.snapshot().id() != null, reports, lost),
        RunRecord.class);
  }

  private static Stream<Failure> failures(TargetWork work) {
    if (work instanceof TargetWork.Drafted drafted) {
      return drafted.failures().values().stream();
    }
    return work instanceof TargetWork.Broken broken ? Stream.of(broken.failure()) : Stream.empty();
  }

  private void finish(TargetPlan planned, List<TargetWork> work, @Nullable Failure veto) {
    Target target = run.output().target(planned.name());
    TargetWork.Drafted drafted = only(work, TargetWork.Drafted.class).findFirst().orElseThrow();
    Map<String, Failure> failures = new TreeMap<>(drafted.failures());
    Draft draft = drafted.draft();
    if (draft != null) {
      Failure failure =
          only(work, TargetWork.Broken.class)
              .map(TargetWork.Broken::failure)
              .findFirst()
              .orElse(veto);
      if (failure == null) {
        failure =
            commit(
                target,
                planned,
                draft.finish(
                    only(work, TargetWork.Rewritten.class)
                        .map(TargetWork.Rewritten::file)
                        .sorted(Comparator.comparing(DataFile::path))
                        .toList()));
      }
      if (failure != null) {
        for (String source : draft.change().sources().keySet()) {
          failures.put(source, failure);
        }
      }
    }
    if (!failures.isEmpty()) {
      fail(target, planned, failures, veto);
    }
  }

  private @Nullable Failure commit(Target target, TargetPlan planned, Change change) {
    try {
      target.commit(planned.expected(), change);
      reports.addAll(change.reports());
      return null;
    } catch (RuntimeException e) {
      return Failure.of(e);
    }
  }

  private void fail(
      Target target, TargetPlan planned, Map<String, Failure> failures, @Nullable Failure veto) {
    Function<UnaryOperator<Failure>, List<TableReport>> describe =
        cause ->
            failures.entrySet().stream()
                .map(
                    failure ->
                        TableReport.failed(
                            failure.getKey(), planned.name(), cause.apply(failure.getValue())))
                .toList();
    List<TableReport> failed =
        describe.apply(
            failure -> (veto != null && failure.kind() == Failure.Kind.SKIPPED) ? veto : failure);
    try {
      // A winner clears the loser's staging, which then fails in ways that would mislead.
      Optional<Failure> conflict = target.conflict(planned.expected(), run.id());
      if (conflict.isPresent()) {
        failed = describe.apply(failure -> conflict.get());
      }
      // After a fault that may pass, the next attempt can use the finished ranges.
      if (conflict.isPresent()
          || failures.values().stream()
              .allMatch(failure -> failure.kind() == Failure.Kind.PERMANENT)) {
        target.discard(planned.expected(), run.id());
      }
      target.recordFailure(run.id(), failed);
    } catch (TidemarkException alsoBroken) {
      // The run's record still carries the first cause.
    }
    reports.addAll(failed);
  }

  private static <T> Stream<T> only(List<TargetWork> work, Class<T> kind) {
    return work.stream().filter(kind::isInstance).map(kind::cast);
  }
}
