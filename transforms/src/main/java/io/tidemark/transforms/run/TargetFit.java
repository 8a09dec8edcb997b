package io.tidemark.transforms.run;

import io.tidemark.options.ExtractSettings;
import io.tidemark.options.WriteMode;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.target.SourceState;
import io.tidemark.transforms.target.Target;
import io.tidemark.transforms.target.TargetState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Checks that a run's tables may be written to what a target already holds, and finds the schema.
 */
final class TargetFit {
  private final ExtractSettings settings;
  private final Target target;
  private final TargetState state;
  private final List<TableSpec> specs;
  private final boolean shared;

  TargetFit(
      ExtractSettings settings,
      Target target,
      TargetState state,
      List<TableSpec> specs,
      boolean severalFeeders) {
    this.settings = settings;
    this.target = target;
    this.state = state;
    this.specs = specs;
    this.shared =
        severalFeeders
            || Stream.concat(
                        state.sources().keySet().stream(),
                        specs.stream().map(spec -> spec.table().label()))
                    .distinct()
                    .count()
                > 1;
  }

  TargetPlan plan() {
    requireOwnFiles();
    specs.forEach(this::requireSamePurpose);
    boolean namesSources = shared || (state.schema() != null && state.schema().namesSources());
    boolean keepsRows = shared || specs.get(0).mode() != WriteMode.OVERWRITE;
    return new TargetPlan(
        specs.get(0).target(),
        state.entry(),
        Drift.of(state.schema(), specs, renames(), keepsRows, keepsRows, namesSources));
  }

  private void requireOwnFiles() {
    if (!state.foreign().isEmpty()) {
      throw new TidemarkException(
          "%s holds files that Tidemark did not write, or that were altered, such as %s. Move them away, or choose another --output or --targetNames."
              .formatted(target.location(), state.foreign().get(0)));
    }
    for (DataFile file : state.missing()) {
      boolean readAgain =
          specs.stream()
              .anyMatch(
                  spec ->
                      spec.table().label().equals(file.source())
                          && (spec.mode() == WriteMode.OVERWRITE
                              || settings.changes().forceFullLoad()));
      if (!readAgain) {
        throw new TidemarkException(
            "%s lacks committed files of %s, such as %s. Restore them, or add --forceFullLoad to fetch what the source still has."
                .formatted(target.location(), file.source(), file.path()));
      }
    }
  }

  private void requireSamePurpose(TableSpec spec) {
    SourceState stored = state.sources().get(spec.table().label());
    if (stored == null
        && !state.sources().isEmpty()
        && settings.tables().targetNames().stream()
            .noneMatch(pair -> pair.value().equals(spec.target()))) {
      throw new TidemarkException(
          "%s holds rows of %s. Choose another name with --targetNames, or give --targetNames='%s:%s' if both are meant to feed it."
              .formatted(
                  target.location(),
                  String.join(", ", state.sources().keySet()),
                  spec.table().label(),
                  spec.target()));
    }
    // A forgotten option must not wipe a history.
    if (stored != null
        && settings.changes().writeMode() == null
        && stored.mode() != spec.mode()
        && stored.mode() != WriteMode.OVERWRITE) {
      throw new TidemarkException(
          "%s was written with --writeMode=%s, and these options mean %s. Give the earlier run's --lastUpdatedColumn or --writeMode, or --writeMode=%s if the change is meant."
              .formatted(target.location(), stored.mode(), spec.mode(), spec.mode()));
    }
  }

  /** Returns the columns that have their old id under a new name, old name to new. */
  private Map<String, String> renames() {
    TableSpec spec = specs.get(0);
    SourceState stored = state.sources().get(spec.table().label());
    TableSchema schema = state.schema();
    if (shared
        || stored == null
        || schema == null
        || !stored.change().basis().table().equals(spec.table().identity())) {
      return Map.of();
    }
    Map<Integer, String> nameById =
        spec.table().columns().stream()
            .filter(column -> spec.columns().containsKey(column.name()))
            .collect(Collectors.toMap(SourceColumn::id, SourceColumn::name));
    Map<String, String> renames = new HashMap<>();
    stored
        .columnIds()
        .forEach(
            (old, id) -> {
              if (!nameById.getOrDefault(id, old).equals(old)) {
                renames.put(old, nameById.get(id));
              }
            });
    // A column that takes the name of a dropped one continues that one.
    while (renames
        .values()
        .removeIf(name -> schema.forSource(name) != null && !renames.containsKey(name))) {
      // Each removal can free or take another name.
    }
    return renames;
  }
}
