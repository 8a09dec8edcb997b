package io.tidemark.transforms.model;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.NamePattern;
import io.tidemark.options.TableSettings;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.source.SourceSession;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Checks the exclusions that several runs share, each of which need match in only one of the runs.
 * One that matches in none is probably mistyped, and would let through the column that it was meant
 * for.
 */
public final class SharedExclusions {
  private record Exclusion(String option, NamePattern name) {}

  private SharedExclusions() {}

  /**
   * Looks at the runs' sources until every shared exclusion has matched, or throws {@link
   * BadOptionException}.
   */
  public static void requireMatches(List<Run> runs) {
    Set<Exclusion> unmatched =
        runs.stream()
            .flatMap(run -> sharedOf(run.settings().tables()))
            .collect(Collectors.toCollection(LinkedHashSet::new));
    for (Run run : runs) {
      List<Exclusion> open = sharedOf(run.settings().tables()).filter(unmatched::contains).toList();
      if (!open.isEmpty()) {
        matching(run, open).forEach(unmatched::remove);
      }
    }
    if (!unmatched.isEmpty()) {
      Exclusion exclusion = unmatched.iterator().next();
      throw new BadOptionException(
          "--%s: %s matches nothing in any step, so nothing was read. Check its spelling."
              .formatted(exclusion.option, exclusion.name));
    }
  }

  private static Stream<Exclusion> sharedOf(TableSettings settings) {
    return Stream.concat(
            settings.excludeColumns().stream().map(name -> new Exclusion("excludeColumns", name)),
            settings.excludeTables().stream().map(name -> new Exclusion("excludeTables", name)))
        .filter(exclusion -> settings.inherited().contains(exclusion.name));
  }

  private static List<Exclusion> matching(Run run, List<Exclusion> exclusions) {
    try (SourceSession session = run.source().connect(run.id(), lost -> {})) {
      List<List<String>> columns =
          session.discover().tables().stream()
              .flatMap(
                  table ->
                      table.columns().stream()
                          .map(column -> List.of(table.schema(), table.name(), column.name())))
              .toList();
      Collection<List<String>> tables =
          requireNonNullElse(session.allTables(), Map.<String, List<String>>of()).values();
      return exclusions.stream()
          .filter(
              exclusion ->
                  !exclusion
                      .name
                      .select(
                          exclusion.option.equals("excludeTables") ? tables : columns, path -> path)
                      .isEmpty())
          .toList();
    } catch (TidemarkException | BadOptionException unreadable) {
      // Its own step reports that, and must not stop the steps of other sources.
      return exclusions;
    }
  }
}
