package io.tidemark.transforms.model;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.NamePattern;
import io.tidemark.options.TableSettings;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.SourceSession;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Checks that each exclusion that several runs share matches in at least one of them. An exclusion
 * that matches nothing is probably mistyped, and would let its column through.
 */
final class SharedExclusions {
  private static final Logger LOG = LoggerFactory.getLogger(SharedExclusions.class);

  private record Exclusion(String option, NamePattern name) {
    boolean matches(Collection<List<String>> tables, List<List<String>> columns) {
      return !name.select(option.equals("excludeTables") ? tables : columns, path -> path)
          .isEmpty();
    }
  }

  private SharedExclusions() {}

  /** Reads the sources' catalogues until every exclusion has matched, or throws. */
  static void requireMatches(List<Run> runs) {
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
      List<List<String>> columns = new ArrayList<>();
      for (SourceTable table : session.discover().tables()) {
        table
            .columns()
            .forEach(each -> columns.add(List.of(table.schema(), table.name(), each.name())));
      }
      Collection<List<String>> tables =
          requireNonNullElse(session.allTables(), Map.<String, List<String>>of()).values();
      return exclusions.stream().filter(each -> each.matches(tables, columns)).toList();
    } catch (TidemarkException | BadOptionException e) {
      // The source's own step reports the failure, which must not stop the steps of other sources.
      LOG.warn("Could not check the exclusions against a source: {}", e.getMessage());
      return exclusions;
    }
  }
}
