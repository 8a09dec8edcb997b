package io.tidemark.transforms.run;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.change.Basis;
import io.tidemark.transforms.change.ChangeTracker;
import io.tidemark.transforms.change.OpenTransactions;
import io.tidemark.transforms.change.Selection;
import io.tidemark.transforms.change.Snapshot;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.schema.TableSpecs;
import io.tidemark.transforms.source.SourceSession;
import io.tidemark.transforms.target.Output;
import io.tidemark.transforms.target.SourceState;
import io.tidemark.transforms.target.Target;
import io.tidemark.transforms.target.TargetState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Turns settings into a plan. A table that cannot keep the promises is refused here. */
final class Resolver {
  /** How long to wait for open transactions, so that a stamp settles in the run that saw it. */
  private static final Duration SETTLING_TIME = Duration.ofSeconds(1);

  private static final Duration SETTLING_POLL = Duration.ofMillis(20);

  private final Run run;
  private final ExtractSettings settings;
  private final SourceSession session;
  private final Output output;
  private final boolean writes;
  private final List<TableReport> refused = new ArrayList<>();
  private final Map<String, TargetPlan> targets = new LinkedHashMap<>();
  private final Map<String, SourceState> stored = new HashMap<>();

  Resolver(Run run, SourceSession session, Output output, boolean writes) {
    this.run = run;
    this.settings = run.settings();
    this.session = session;
    this.output = output;
    this.writes = writes;
  }

  RunPlan resolve() {
    SourceSession.Discovery discovery = session.discover();
    List<TableSpec> specs =
        TableSpecs.of(discovery.tables(), settings.tables(), settings.changes());
    boolean seesTransactions = session.seesOpenTransactions();
    List<TableSpec> readable =
        specs.stream()
            .filter(
                spec ->
                    passes(
                        List.of(spec), () -> check(spec, discovery.problems(), seesTransactions)))
            .toList();
    String conditionChanges = session.conditionChangesUnseen();

    // State comes before the snapshot: a commit in between would otherwise be newer than what is
    // read.
    Map<String, Long> feeders =
        specs.stream().collect(Collectors.groupingBy(TableSpec::target, Collectors.counting()));
    readable.stream()
        .collect(Collectors.groupingBy(TableSpec::target, LinkedHashMap::new, Collectors.toList()))
        .forEach(
            (name, its) -> passes(its, () -> fit(name, its, feeders.getOrDefault(name, 0L) > 1)));
    List<TableSpec> accepted =
        readable.stream().filter(spec -> targets.containsKey(spec.target())).toList();
    Map<String, ChangeTracker.Probe> probes =
        probe(
            accepted.stream()
                .filter(spec -> ChangeTracker.trustsStamps(spec, settings.changes()))
                .toList(),
            seesTransactions);
    Snapshot snapshot = session.takeSnapshot();

    List<TablePlan> tables = new ArrayList<>();
    for (TableSpec spec : accepted) {
      TableSchema schema = requireNonNull(targets.get(spec.target())).drift().schema();
      SourceState state = stored.get(spec.table().label());
      Selection selection =
          new ChangeTracker(
                  spec,
                  settings.changes(),
                  Basis.of(spec, schema, settings.tables().where(), snapshot),
                  snapshot)
              .select(
                  state == null ? null : state.change(),
                  probes.get(spec.table().label()),
                  conditionChanges != null ? conditionChanges : spec.table().changesUnseen());
      // It orders versions, so it rises even if the clock falls.
      tables.add(
          TablePlan.of(
              spec,
              selection,
              schema,
              Math.max(snapshot.clock(), state == null ? 0 : state.extractedAt() + 1)));
    }
    return new RunPlan(run.id(), snapshot, targets, tables, refused, List.of());
  }

  private boolean passes(List<TableSpec> specs, Runnable check) {
    try {
      check.run();
      return true;
    } catch (TidemarkException e) {
      if (e.failure().kind() != Failure.Kind.PERMANENT) {
        throw e;
      }
      specs.forEach(
          spec ->
              refused.add(TableReport.failed(spec.table().label(), spec.target(), e.failure())));
      return false;
    }
  }

  private void check(TableSpec spec, Map<String, String> problems, boolean seesTransactions) {
    String problem = problems.get(spec.table().label());
    if (problem != null) {
      throw new TidemarkException(problem);
    }
    if (spec.columns().isEmpty()) {
      throw new TidemarkException("It has no columns. Leave it out with --excludeTables.");
    }
    session.check(spec);
    if (!ChangeTracker.trustsStamps(spec, settings.changes())) {
      return;
    }
    SourceTable.Writes seen = spec.table().writes();
    if (seen == SourceTable.Writes.PER_ROW_DENIED && settings.changes().usesGuard()) {
      throw new TidemarkException(
          "Its rows' transaction ids cannot be read, so a change with an old or forgotten stamp"
              + " would be missed. GRANT SELECT on the whole table, or accept that with"
              + " --guardEvery=never.");
    }
    if ((seen == SourceTable.Writes.HIDDEN || !seesTransactions)
        && settings.changes().lastUpdatedOffset() == null) {
      throw new TidemarkException(
          "Its changes are found by stamp alone, and the transactions that write them cannot be"
              + " seen from here (a standby, a foreign table or a materialized view under a view)."
              + " State the longest one with --lastUpdatedOffset, such as 1h, or use"
              + " --writeMode=overwrite.");
    }
  }

  private void fit(String name, List<TableSpec> specs, boolean severalFeeders) {
    Target target = output.target(name);
    if (writes) {
      target.prepareToWrite();
    }
    TargetState state = target.state();
    targets.put(name, new TargetFit(settings, target, state, specs, severalFeeders).plan());
    for (TableSpec spec : specs) {
      SourceState its = state.sources().get(spec.table().label());
      if (its != null) {
        stored.put(spec.table().label(), its);
      }
    }
  }

  /** Reads the newest stamps, and then waits a moment for the transactions that were open. */
  private Map<String, ChangeTracker.Probe> probe(List<TableSpec> specs, boolean seesTransactions) {
    if (specs.isEmpty()) {
      return Map.of();
    }
    Map<String, Long> newest = session.newestStamps(specs);
    OpenTransactions open = seesTransactions ? session.openTransactions() : OpenTransactions.NONE;
    OpenTransactions waiting = open;
    for (long deadline = System.nanoTime() + SETTLING_TIME.toNanos();
        !waiting.isEmpty() && System.nanoTime() < deadline; ) {
      Retry.pause(SETTLING_POLL);
      open = session.openTransactions();
      waiting = waiting.remainingIn(open);
    }
    Map<String, ChangeTracker.Probe> probes = new HashMap<>();
    for (TableSpec spec : specs) {
      probes.put(
          spec.table().label(),
          new ChangeTracker.Probe(newest.get(spec.table().label()), waiting, open));
    }
    return probes;
  }
}
