package io.tidemark.transforms.run.commit;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Termination;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.run.Conclusion;
import io.tidemark.transforms.run.Parallel;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.RunFiles;
import io.tidemark.transforms.schema.NumberExtent;
import io.tidemark.transforms.sink.PendingCommit;
import io.tidemark.transforms.sink.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/** The last step: commits every target that can be, and writes the run's record. */
public final class Committer {

  private final Run run;
  private final RunPlan plan;
  private final Set<String> contested = new ConcurrentSkipListSet<>();
  private final Map<String, Long> spent = new ConcurrentSkipListMap<>();

  public Committer(Run run) {
    this.run = run;
    this.plan = run.plan();
  }

  /** Commits, and then throws if a table was not committed. */
  public RunResult commit(Iterable<TargetWork> allWork) {
    RunResult earlier = run.notes().record();
    RunResult record = earlier != null ? earlier : commitEach(allWork);
    Conclusion.conclude(run, record);
    return record;
  }

  private RunResult commitEach(Iterable<TargetWork> allWork) {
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
    contested.addAll(plan.contested().keySet());
    AtomicBoolean anyFailed = new AtomicBoolean(!failures.isEmpty() || !plan.refused().isEmpty());
    List<TableReport> reports = new ArrayList<>(plan.refused());
    Parallel.map(
            plan.targets().values(),
            run.output().concurrentCommits(),
            target -> {
              Failure veto =
                  lost != null ? lost : (stops && anyFailed.get()) ? Conclusion.STOPPED : null;
              List<TableReport> its = new ArrayList<>();
              Termination.holdOff(
                  () ->
                      its.addAll(
                          finish(target, byTarget.getOrDefault(target.name(), List.of()), veto)));
              if (its.stream()
                  .anyMatch(report -> report.status() != TableReport.Status.COMMITTED)) {
                anyFailed.set(true);
              }
              return its;
            })
        .forEach(reports::addAll);
    return run.notes()
        .storeOnce(
            RunFiles.RECORD,
            new RunResult(run.id(), plan.isOneInstant(), reports, lost, contested, spent),
            RunResult.class);
  }

  private static Stream<Failure> failures(TargetWork work) {
    if (work instanceof TargetWork.Merged merged) {
      return merged.failures().values().stream();
    }
    return work instanceof TargetWork.FailedRewrite broken
        ? Stream.of(broken.failure())
        : Stream.empty();
  }

  private List<TableReport> finish(
      TargetPlan planned, List<TargetWork> work, @Nullable Failure veto) {
    List<TableReport> reports = new ArrayList<>();
    Target target = run.output().target(planned.name());
    TargetWork.Merged merged = only(work, TargetWork.Merged.class).findFirst().orElseThrow();
    Map<String, Failure> failures = new TreeMap<>(merged.failures());
    PendingCommit pending = merged.commit();
    if (pending != null) {
      Failure failure =
          only(work, TargetWork.FailedRewrite.class)
              .map(TargetWork.FailedRewrite::failure)
              .findFirst()
              .orElse(veto);
      if (failure == null) {
        // A rewrite that ran twice gave two files of the same rows.
        Map<Integer, DataFile> rewritten = new TreeMap<>();
        only(work, TargetWork.Rewritten.class)
            .filter(done -> done.index() < pending.rows().rewrites().size())
            .forEach(done -> rewritten.putIfAbsent(done.index(), done.file()));
        try {
          PendingCommit commit =
              pending.withRewritten(List.copyOf(rewritten.values()), planned.expected() + 1);
          target.commit(planned.expected(), run.id(), commit);
          reports.addAll(commit.reports());
        } catch (RuntimeException e) {
          failure = Failure.of(e);
        }
      }
      if (failure != null) {
        for (TableReport report : pending.reports()) {
          failures.put(report.source(), failure);
        }
      }
    }
    if (!failures.isEmpty()) {
      for (TableReport report : ownCommit(target, planned)) {
        if (failures.remove(report.source()) != null) {
          reports.add(report);
        }
      }
    }
    if (!failures.isEmpty()) {
      reports.addAll(fail(target, planned, failures, veto));
    }
    failures.forEach(
        (source, failure) -> {
          if (failure.kind() == Failure.Kind.CONTESTED) {
            contested.add(source);
          }
        });
    return reports;
  }

  /** Steps that are repeated after their run has committed fail, because the staging is gone. */
  private List<TableReport> ownCommit(Target target, TargetPlan planned) {
    try {
      return target.finishOwnCommit(planned.expected(), run.id());
    } catch (TidemarkException stillBroken) {
      // The failures stand.
      return List.of();
    }
  }

  private List<TableReport> fail(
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
      // After a fault that may pass, the next attempt can use the finished ranges. Otherwise the
      // staging is left to the launcher, since another try of this step may be about to commit it.
      if (conflict.isPresent()) {
        target.discard(planned.expected(), run.id());
      } else if (failures.values().stream()
          .allMatch(failure -> failure.kind() == Failure.Kind.PERMANENT)) {
        spent.put(planned.name(), planned.expected());
      }
      if (!NumberExtent.NEEDED.equals(veto)) {
        target.recordFailure(run.id(), failed);
      }
    } catch (TidemarkException alsoBroken) {
      // The run's record still carries the first cause.
    }
    return failed;
  }

  private static <T> Stream<T> only(List<TargetWork> work, Class<T> kind) {
    return work.stream().filter(kind::isInstance).map(kind::cast);
  }
}
