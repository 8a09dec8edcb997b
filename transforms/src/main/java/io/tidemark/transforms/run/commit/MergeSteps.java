package io.tidemark.transforms.run.commit;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.engine.DuckDb;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.Merge;
import io.tidemark.transforms.merge.SourceLookup;
import io.tidemark.transforms.merge.files.DroppedRows;
import io.tidemark.transforms.merge.files.Rewrite;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.Outcome;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.read.RangeStager;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.sink.PendingCommit;
import io.tidemark.transforms.sink.RowChanges;
import io.tidemark.transforms.sink.SourceState;
import io.tidemark.transforms.sink.TargetState;
import io.tidemark.transforms.sink.TargetWriter;
import io.tidemark.transforms.sink.Transaction;
import io.tidemark.transforms.source.Source;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The steps between reading and committing: merging each target, and rewriting its files. Like the
 * readers, they return failures as values.
 */
public final class MergeSteps {
  private record Merges(List<TargetWork.Merged> all) {}

  private final Run run;
  private final RunPlan plan;

  public MergeSteps(Run run) {
    this.run = run;
    this.plan = run.plan();
  }

  /** Returns the lane in which the target of a table is merged. */
  public int laneOf(int table) {
    return Math.floorMod(plan.tables().get(table).spec().target().hashCode(), plan.readers());
  }

  /**
   * Merges each target that the outcomes belong to, and returns the pending commits and their
   * rewrites.
   */
  public List<TargetWork> merge(int lane, Iterable<Outcome> outcomes) {
    // Rewrites travel apart from their commit, so a repeat of this step must not merge anew.
    String note = "merges-" + lane + ".json";
    Merges merges = run.notes().read(note, Merges.class);
    if (merges == null) {
      merges = new Merges(mergeEach(outcomes));
      if (merges.all().stream().anyMatch(merged -> !pending(merged).isEmpty())) {
        merges = run.notes().storeOnce(note, merges, Merges.class);
      }
    }
    return merges.all().stream()
        .flatMap(merged -> Stream.concat(Stream.of(merged), pending(merged).stream()))
        .toList();
  }

  private static List<TargetWork> pending(TargetWork.Merged merged) {
    List<Rewrite> rewrites =
        merged.commit() == null ? List.of() : merged.commit().rows().rewrites();
    return IntStream.range(0, rewrites.size())
        .<TargetWork>mapToObj(
            i -> new TargetWork.PendingRewrite(merged.target(), i, rewrites.get(i)))
        .toList();
  }

  private List<TargetWork.Merged> mergeEach(Iterable<Outcome> outcomes) {
    Map<Integer, List<Range>> planned = plan.rangesByTable();
    if (plan.targetsThatAskAgain() == 0
        && plan.tables().stream().allMatch(table -> table.temporalKeyFields().length == 0)) {
      run.live().release.run();
    }
    Map<String, Map<Integer, Map<Integer, Outcome>>> byTarget = new TreeMap<>();
    for (Outcome outcome : outcomes) {
      // Should a runner deliver a range twice, either file will do.
      byTarget
          .computeIfAbsent(
              plan.tables().get(outcome.table()).spec().target(), name -> new TreeMap<>())
          .computeIfAbsent(outcome.table(), table -> new TreeMap<>())
          .putIfAbsent(outcome.range(), outcome);
    }
    // With no launcher, each lane that asks the source again needs a watch of its own.
    boolean watches =
        run.settings().load().plansOnWorker()
            && 2 * plan.targetsThatAskAgain() <= run.settings().load().maxConnections()
            && byTarget.values().stream()
                .flatMap(tables -> tables.keySet().stream())
                .anyMatch(table -> plan.tables().get(table).needsKeyCheck());
    try (Source.Watch watch = watches ? watchIfPossible() : () -> {};
        RangeStager source = new RangeStager(run)) {
      return byTarget.entrySet().stream()
          .map(target -> merge(target.getKey(), target.getValue(), planned, source))
          .toList();
    }
  }

  /** This step must not throw. If the source cannot be reached, the tables' own queries say so. */
  private Source.Watch watchIfPossible() {
    try {
      return run.sourceAccess().watch();
    } catch (TidemarkException unreachable) {
      return () -> {};
    }
  }

  private TargetWork.Merged merge(
      String name,
      Map<Integer, Map<Integer, Outcome>> tables,
      Map<Integer, List<Range>> planned,
      RangeStager source) {
    List<LoadedTable> loads = new ArrayList<>();
    Map<String, Failure> failures = new HashMap<>();
    tables.forEach(
        (index, outcomes) -> {
          TablePlan table = plan.tables().get(index);
          List<Range> ranges = requireNonNull(planned.get(index));
          Optional<Failure> failure =
              outcomes.values().stream()
                  .map(Outcome::failure)
                  .filter(Objects::nonNull)
                  .min(Comparator.comparing(Failure::kind));
          if (failure.isPresent()) {
            failures.put(table.label(), failure.get());
          } else if (outcomes.size() != ranges.size()) {
            failures.put(
                table.label(),
                new Failure(
                    Failure.Kind.PERMANENT,
                    "The runner returned only %s of its %s ranges."
                        .formatted(outcomes.size(), ranges.size())));
          } else {
            LoadedTable load =
                new LoadedTable(
                    table,
                    outcomes.values().stream()
                        .map(outcome -> requireNonNull(outcome.receipt()))
                        .toList(),
                    ranges.stream().map(Range::kept).filter(Objects::nonNull).toList());
            try {
              if (load.hasEdgeKeys()) {
                source.requireDistinctKeys(table);
              }
              loads.add(load);
            } catch (TidemarkException e) {
              failures.put(table.label(), e.failure());
            }
          }
        });
    try {
      return new TargetWork.Merged(
          name,
          loads.isEmpty() ? null : prepareCommit(target(name), loads, source, failures),
          failures);
    } catch (RuntimeException e) {
      loads.forEach(load -> failures.put(load.table().label(), Failure.of(e)));
      return new TargetWork.Merged(name, null, failures);
    }
  }

  /**
   * Merges the tables that feed a target. A table that fails is added to the failures, and the
   * others go on. Returns null if all fail.
   */
  private @Nullable PendingCommit prepareCommit(
      TargetPlan planned,
      List<LoadedTable> loads,
      SourceLookup source,
      Map<String, Failure> failures) {
    long started = System.nanoTime();
    Drift drift = planned.drift();
    Transaction transaction = run.transaction(planned);
    TargetState state = transaction.baseState().renaming(drift.renamedSources());
    Map<String, SourceState> sources = new TreeMap<>(state.sources());
    List<TablePlan> merged = new ArrayList<>();
    List<TableReport> reports = new ArrayList<>();
    try (SqlEngine engine = new DuckDb(run.stores())) {
      StagingArea staging = transaction.stagingArea(engine);
      try (TargetWriter writer =
          transaction
              .target()
              .writer(
                  run.id(),
                  planned,
                  state,
                  loads.stream().map(load -> load.table().spec()).toList(),
                  staging)) {
        for (LoadedTable load : loads) {
          TablePlan table = load.table();
          DroppedRows dropped = new DroppedRows(engine);
          try {
            Merge.Result result =
                new Merge(table, drift.schema(), staging, dropped, source)
                    .apply(load.receipts(), load.kept(), writer.rowsOf(table, dropped));
            reports.add(load.report(result, drift.changes()));
            sources.put(table.label(), load.nextState());
            merged.add(table);
          } catch (TidemarkException e) {
            failures.put(table.label(), e.failure());
          }
        }
        if (merged.isEmpty()) {
          return null;
        }
        RowChanges rows = writer.finish(merged);
        double seconds = (System.nanoTime() - started) / 1e9;
        return new PendingCommit(
            drift.schema(),
            sources,
            drift.renamedSources(),
            reports.stream().map(report -> report.written(0, 0, seconds)).toList(),
            rows);
      }
    }
  }

  /** Carries out a pending rewrite, and passes other work on. */
  public TargetWork rewrite(TargetWork work) {
    run.live().release.run();
    if (!(work instanceof TargetWork.PendingRewrite pending)) {
      return work;
    }

    try (SqlEngine engine = new DuckDb(run.stores())) {
      return new TargetWork.Rewritten(
          work.target(),
          pending.index(),
          pending.rewrite().run(run.transaction(target(work.target())).stagingArea(engine)));
    } catch (RuntimeException e) {
      return new TargetWork.FailedRewrite(work.target(), Failure.of(e));
    }
  }

  private TargetPlan target(String name) {
    return requireNonNull(plan.targets().get(name));
  }
}
