package io.tidemark.transforms.run.commit;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.engine.DuckDb;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.Rewrite;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.Outcome;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.read.RangeStager;
import io.tidemark.transforms.sink.Draft;
import io.tidemark.transforms.sink.LoadedTable;
import io.tidemark.transforms.sink.Output;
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

/** The steps between reading and committing. Like the readers, they return failures as values. */
public final class TargetSteps {
  private record Drafts(List<TargetWork.Drafted> all) {}

  private final Run run;
  private final RunPlan plan;

  public TargetSteps(Run run) {
    this.run = run;
    this.plan = run.plan();
  }

  /** Returns the lane in which the target of a table is drafted. */
  public int laneOf(int table) {
    return Math.floorMod(plan.tables().get(table).spec().target().hashCode(), plan.readers());
  }

  /** Drafts each target that the outcomes belong to, and returns the drafts and their rewrites. */
  public List<TargetWork> draft(int lane, Iterable<Outcome> outcomes) {
    // Rewrites travel apart from their draft, so a repeat of this step must not draft anew.
    String note = "drafts-" + lane + ".json";
    Drafts drafts = run.notes().read(note, Drafts.class);
    if (drafts == null) {
      drafts = new Drafts(draftEach(outcomes));
      if (drafts.all().stream().anyMatch(drafted -> !pending(drafted).isEmpty())) {
        drafts = run.notes().storeOnce(note, drafts, Drafts.class);
      }
    }
    return drafts.all().stream()
        .flatMap(drafted -> Stream.concat(Stream.of(drafted), pending(drafted).stream()))
        .toList();
  }

  private static List<TargetWork> pending(TargetWork.Drafted drafted) {
    List<Rewrite> rewrites = drafted.draft() == null ? List.of() : drafted.draft().rewrites();
    return IntStream.range(0, rewrites.size())
        .<TargetWork>mapToObj(i -> new TargetWork.Pending(drafted.target(), i, rewrites.get(i)))
        .toList();
  }

  private List<TargetWork.Drafted> draftEach(Iterable<Outcome> outcomes) {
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
          .map(target -> draft(target.getKey(), target.getValue(), planned, source))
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

  private TargetWork.Drafted draft(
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
      Draft draft =
          loads.isEmpty()
              ? null
              : run.output().target(name).draft(run.id(), target(name), loads, source);
      failures.putAll(draft == null ? Map.of() : draft.failures());
      return new TargetWork.Drafted(
          name, (draft == null || draft.change().sources().isEmpty()) ? null : draft, failures);
    } catch (RuntimeException e) {
      loads.forEach(load -> failures.put(load.table().label(), Failure.of(e)));
      return new TargetWork.Drafted(name, null, failures);
    }
  }

  /** Carries out a pending rewrite, and passes other work on. */
  public TargetWork rewrite(TargetWork work) {
    run.live().release.run();
    if (!(work instanceof TargetWork.Pending pending)) {
      return work;
    }
    Output output = run.output();
    String staging =
        output.target(work.target()).staging(target(work.target()).expected(), run.id());
    try (SqlEngine engine = new DuckDb(run.stores())) {
      return new TargetWork.Rewritten(
          work.target(),
          pending.index(),
          pending.rewrite().run(new StagingArea(output.store(), staging, engine)));
    } catch (RuntimeException e) {
      return new TargetWork.Broken(work.target(), Failure.of(e));
    }
  }

  private TargetPlan target(String name) {
    return requireNonNull(plan.targets().get(name));
  }
}
