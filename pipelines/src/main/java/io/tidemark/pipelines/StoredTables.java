package io.tidemark.pipelines;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.NamePattern;
import io.tidemark.options.OptionText;
import io.tidemark.options.StoredTablesOptions;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.sink.TargetState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Predicate;

/** Applies {@code --tables} to what an output holds. */
final class StoredTables {
  private StoredTables() {}

  /**
   * Returns the tables that the option selects, by target name or else by source name. A wildcard
   * selects only the tables that suit the command.
   */
  static List<String> select(
      Output output, StoredTablesOptions options, List<String> held, Predicate<TargetState> suits) {
    if (held.isEmpty()) {
      throw new TidemarkException(
          "No run has committed to %s. Check --output.".formatted(output.location()));
    }
    Map<String, TargetState> states = new HashMap<>();
    Function<String, TargetState> state =
        name -> states.computeIfAbsent(name, each -> output.target(each).state());
    Set<String> names = new TreeSet<>();
    String given = requireNonNullElse(OptionText.optional(options.getTables()), "*");
    for (NamePattern pattern : NamePattern.parseList("tables", given)) {
      List<String> byName = pattern.select(held, List::of);
      Predicate<String> hasSource = name -> state.apply(name).sources().containsKey(pattern.text());
      List<String> matches =
          (byName.isEmpty() ? held.stream().filter(hasSource) : byName.stream())
              .filter(name -> !pattern.hasWildcard() || suits.test(state.apply(name)))
              .toList();
      if (matches.isEmpty()) {
        throw new BadOptionException(
            "--tables: nothing under --output that this command works on matches %s. It holds: %s."
                .formatted(pattern, held.stream().sorted().limit(20).collect(joining(", "))));
      }
      names.addAll(matches);
    }
    return List.copyOf(names);
  }
}
