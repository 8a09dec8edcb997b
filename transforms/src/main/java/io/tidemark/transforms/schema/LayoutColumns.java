package io.tidemark.transforms.schema;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.NamePattern;
import io.tidemark.options.Suggestions;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** Finds the columns that {@code --partitionBy} and {@code --clusterBy} name. */
public final class LayoutColumns {
  private LayoutColumns() {}

  /** Returns the columns that a name means, in the source's spelling or in the target's. */
  public static List<Column> matches(NamePattern name, List<TableSpec> specs, TableSchema schema) {
    List<Function<Column, String>> spellings =
        List.of(column -> requireNonNullElse(column.source(), column.name()), Column::name);
    for (TableSpec spec : specs) {
      for (Function<Column, String> spelling : spellings) {
        Function<Column, List<String>> path =
            column -> List.of(spec.table().schema(), spec.table().name(), spelling.apply(column));
        List<Column> found = name.select(schema.columns(), path);
        if (!found.isEmpty()) {
          return found;
        }
      }
    }
    return List.of();
  }

  /** Fails if a name means no column of any table. */
  public static void requireMatches(String option, List<NamePattern> names, List<TableSpec> specs) {
    for (NamePattern name : names) {
      if (specs.stream().noneMatch(spec -> hasColumn(spec, name))) {
        List<String> known =
            specs.stream().flatMap(spec -> spec.columns().keySet().stream()).toList();
        throw new BadOptionException(
            "--%s: no copied column is called %s.%s"
                .formatted(option, name, Suggestions.didYouMean(name.simpleName(), known)));
      }
    }
  }

  private static boolean hasColumn(TableSpec spec, NamePattern name) {
    Drift firstLoad =
        Drift.of(
            null,
            List.of(spec),
            Map.of(),
            Set.of(),
            /* keepsStoredRows= */ false,
            /* keepsDropped= */ false,
            /* namesSources= */ true);
    return !matches(name, List.of(spec), firstLoad.schema()).isEmpty();
  }
}
