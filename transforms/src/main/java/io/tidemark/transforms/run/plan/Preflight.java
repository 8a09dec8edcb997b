package io.tidemark.transforms.run.plan;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.ExtractSettings;
import io.tidemark.options.WriteMode;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.schema.Cursor;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.schema.NumberExtent;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.SourceState;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.sink.TargetReader;
import io.tidemark.transforms.sink.TargetState;
import io.tidemark.transforms.source.SourceSession;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Checks that a run's tables may be written to what a target already holds, and finds the schema.
 */
final class Preflight {
  private final ExtractSettings settings;
  private final boolean onlyCompares;
  private final SourceSession session;
  private final Target target;
  private final TargetState committed;
  private final Map<String, String> renamedSources = new HashMap<>();

  /** What was committed, with the labels that the tables have now. */
  private final TargetState state;

  private final boolean shared;

  /** Reads the target's state. */
  Preflight(
      ExtractSettings settings,
      Purpose purpose,
      SourceSession session,
      Target target,
      List<TableSpec> specs) {
    if (purpose == Purpose.EXTRACT) {
      target.prepareToWrite();
    }
    this.settings = settings;
    this.onlyCompares = purpose == Purpose.VERIFY;
    this.session = session;
    this.target = target;
    this.committed = target.state();
    for (TableSpec spec : specs) {
      earlierLabel(spec, specs).ifPresent(label -> renamedSources.put(label, spec.table().label()));
    }
    this.state = committed.renaming(renamedSources);
    this.shared =
        Stream.concat(
                    state.sources().keySet().stream(),
                    specs.stream().map(spec -> spec.table().label()))
                .distinct()
                .count()
            > 1;
  }

  /**
   * Returns the label under which a renamed table is stored. Its id tells, where the source has
   * ids. Elsewhere {@code --redefine} says that it takes the place of a table that is gone.
   */
  private Optional<String> earlierLabel(TableSpec spec, List<TableSpec> specs) {
    if (committed.sources().containsKey(spec.table().label())) {
      return Optional.empty();
    }
    boolean takesOver =
        settings.changes().redefine() && specs.size() == 1 && committed.sources().size() == 1;
    return committed.sources().entrySet().stream()
        .filter(
            stored ->
                specs.stream().noneMatch(other -> other.table().label().equals(stored.getKey())))
        .filter(
            stored ->
                stored.getValue().change().fingerprint().isOf(session.databaseId(), spec.table())
                    || (takesOver && !session.hasTable(stored.getKey())))
        .map(Map.Entry::getKey)
        .findFirst();
  }

  ColumnChanges fit(TableSpec spec) {
    SourceState stored = state.sources().get(spec.table().label());
    if (onlyCompares && stored == null) {
      throw new TidemarkException(
          "No run has stored it in %s. Check --output and --targetNames."
              .formatted(target.location()));
    }
    if (onlyCompares) {
      state.requirePublished(target.location());
    } else {
      requireSamePurpose(spec, stored);
    }
    ColumnChanges fit =
        new ColumnChanges(
            settings.changes(), spec, stored, state.schema(), session.databaseId(), shared);

    String storedLabel =
        renamedSources.entrySet().stream()
            .filter(renamed -> renamed.getValue().equals(spec.table().label()))
            .map(Map.Entry::getKey)
            .findFirst()
            .orElse(spec.table().label());
    if (!storedLabel.equals(spec.table().label())) {
      fit.note("was called %s, and continues in %s".formatted(storedLabel, target.location()));
    }
    if (stored != null && !onlyCompares) {
      fit.limitBy(
          new Redefinition(
              settings,
              session,
              fit,
              () ->
                  target
                      .reader()
                      .sizes(committed)
                      .getOrDefault(storedLabel, new TargetReader.Size(0, 0))
                      .rows()));
    }
    return fit;
  }

  TargetPlan plan(List<ColumnChanges> fits, Map<String, Map<String, NumberExtent>> extents) {
    if (!onlyCompares) {
      requireOwnFiles(fits);
    }
    StoredTypes types = new StoredTypes(target, state.schema(), fits, onlyCompares || shared);
    types.inferNumbers(extents);
    types.applyOverrides();
    fits.forEach(this::requireEveryRowOfAMirror);
    ColumnChanges first = fits.get(0);
    boolean namesSources = shared || (state.schema() != null && state.schema().namesSources());
    List<TableSpec> specs = fits.stream().map(ColumnChanges::spec).toList();
    TargetPlan plan =
        new TargetPlan(
            first.spec().target(),
            state.entry(),
            Drift.of(
                    state.schema(),
                    specs,
                    first.renames(),
                    types.converted(),
                    onlyCompares || shared || !first.replaces(),
                    onlyCompares || shared || first.keepsPast(),
                    namesSources)
                .withRenamedSources(renamedSources));
    if (!onlyCompares) {
      target.check(plan, state, specs);
    }
    return plan;
  }

  private void requireEveryRowOfAMirror(ColumnChanges fit) {
    if (fit.spec().mode() == WriteMode.MERGE
        && settings.changes().lastUpdated() != null
        && settings.changes().detectDeletes()
        && (fit.stored() == null || fit.replaces())) {
      throw new BadOptionException(
          "--lastUpdated would leave older rows out, but a merge holds every row of the source."
              + " Narrow the table with --where instead.");
    }
  }

  private void requireOwnFiles(List<ColumnChanges> fits) {
    if (!state.foreign().isEmpty()) {
      throw new TidemarkException(
          "%s holds files that Tidemark did not write, or that were altered, such as %s. Move them away, or choose another --output or --targetNames."
              .formatted(target.location(), state.foreign().get(0)));
    }
    for (TargetState.Loss loss : state.losses()) {
      if (fits.stream()
          .noneMatch(
              fit ->
                  fit.spec().table().label().equals(loss.source())
                      && (fit.replaces() || settings.changes().forceFullLoad()))) {
        throw new TidemarkException(
            "%s lacks committed data of %s: %s. Restore it, or add --forceFullLoad to fetch what the source still has."
                .formatted(target.location(), loss.source(), loss.name()));
      }
    }
  }

  private void requireSamePurpose(TableSpec spec, @Nullable SourceState stored) {
    if (stored == null
        && !state.sources().isEmpty()
        && !settings.tables().namesTarget(spec.target())) {
      throw new TidemarkException(
          "%s holds rows of %s. Choose another name with --targetNames, or give --targetNames='%s:%s' if both are meant to feed it."
              .formatted(
                  target.location(),
                  String.join(", ", state.sources().keySet()),
                  spec.table().label(),
                  spec.target()));
    }
    state
        .sources()
        .forEach(
            (label, other) -> {
              if (stored == null
                  && other.change().fingerprint().isOf(session.databaseId(), spec.table())) {
                throw new TidemarkException(
                    "%s holds this table under its earlier name, %s, and would hold its rows twice. Write to a new folder."
                        .formatted(target.location(), label));
              }
            });
    Cursor earlier = stored == null ? null : stored.change().fingerprint().cursor();
    if (earlier != null
        && spec.cursor() == null
        && spec.mode() == WriteMode.APPEND
        && !settings.changes().lastUpdatedColumns().isEmpty()) {
      throw new TidemarkException(
          "Its last-updated column was %s, and it has none of those in --lastUpdatedColumn, so each run would append a full copy. If the column was renamed, add its new name to that option."
              .formatted(earlier.column()));
    }
  }
}
