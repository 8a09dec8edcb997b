package io.tidemark.transforms.sink.directory;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.SourceLookup;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.sink.Change;
import io.tidemark.transforms.sink.Draft;
import io.tidemark.transforms.sink.LoadedTable;
import io.tidemark.transforms.sink.SourceState;
import io.tidemark.transforms.sink.TargetState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Works out which files a run adds, removes and rewrites in a folder. */
final class Drafter {
  private final StagingArea staging;
  private final TargetPlan plan;
  private final TargetState state;
  private final String location;
  private final SourceLookup lookup;

  Drafter(
      StagingArea staging,
      TargetPlan plan,
      TargetState state,
      String location,
      SourceLookup lookup) {
    this.staging = staging;
    this.plan = plan;
    this.state = state;
    this.location = location;
    this.lookup = lookup;
  }

  Draft draft(String runId, List<LoadedTable> loads) {
    long started = System.nanoTime();
    List<SourceDrafter> drafts = new ArrayList<>();
    Map<String, SourceState> sources = new TreeMap<>();
    List<TableReport> reports = new ArrayList<>();
    Map<String, Failure> failures = new HashMap<>();
    boolean losesRows = false;
    for (LoadedTable load : loads) {
      String source = load.table().label();
      SourceDrafter draft = drafter(source);
      try {
        reports.add(draft.apply(load, lookup));
        sources.put(source, load.nextState());
        drafts.add(draft);
        losesRows |= load.table().storing().redefines() || draft.losesMostRows();
      } catch (TidemarkException e) {
        failures.put(source, e.failure());
      }
    }
    // The rows of sources that were not read stay, but all files share one schema.
    state
        .sources()
        .forEach(
            (source, its) -> {
              if (!sources.containsKey(source)) {
                SourceDrafter draft = drafter(source);
                draft.keepStored(its.key());
                drafts.add(draft);
              }
            });
    Stream<String> lost =
        state.missing().stream()
            .filter(file -> sources.containsKey(file.source()))
            .map(DataFile::path);

    Change change =
        new Change(
            runId,
            plan.drift().schema(),
            drafts.stream().flatMap(draft -> draft.added.stream()).toList(),
            Stream.concat(lost, drafts.stream().flatMap(draft -> draft.removed.stream())).toList(),
            sources,
            plan.drift().renamedSources(),
            Set.of(),
            reports,
            losesRows,
            null);
    return new Draft(
        change,
        drafts.stream().flatMap(draft -> draft.rewrites.stream()).toList(),
        plan.expected() + 1,
        failures,
        (System.nanoTime() - started) / 1e9);
  }

  private SourceDrafter drafter(String source) {
    return new SourceDrafter(staging, plan, state.rowsOf(source, location, plan.drift()));
  }
}
