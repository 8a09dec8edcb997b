package io.tidemark.transforms.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.NamePattern;
import io.tidemark.options.Suggestions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Gives each table a target name that is safe in its destination. */
final class TargetNames {
  private static final int MAX_BYTES = 200;

  private TargetNames() {}

  /** Returns the target of each table, by label. */
  static Map<String, String> of(
      List<SourceTable> tables, List<NamePattern.Assignment> given, Destination destination) {
    Map<String, String> chosen = chosen(tables, given, destination);
    Map<String, String> targets = new HashMap<>();
    // Some file systems ignore letter case.
    Map<String, SourceTable> owners = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    for (SourceTable table : tables) {
      String target =
          chosen.getOrDefault(table.label(), destination.targetName(table.defaultTarget()));
      targets.put(table.label(), target);
      SourceTable owner = owners.putIfAbsent(target, table);
      if (owner != null
          && !(chosen.containsKey(table.label()) && target.equals(chosen.get(owner.label())))) {
        throw new BadOptionException(
            "%s and %s would both land in %s. Name one otherwise with --targetNames, or map both to it there if that is meant."
                .formatted(owner.label(), table.label(), target));
      }
    }
    return targets;
  }

  private static Map<String, String> chosen(
      List<SourceTable> tables, List<NamePattern.Assignment> given, Destination destination) {
    Map<String, String> chosen = new HashMap<>();
    for (NamePattern.Assignment pair : given) {
      String target = pair.value();
      if (target.isEmpty()
          || !destination.targetName(target).equals(target)
          || target.getBytes(UTF_8).length > MAX_BYTES) {
        throw new BadOptionException(
            "--targetNames: %s cannot be a target's name. Use letters, digits and underscores, at most %s bytes."
                .formatted(target, MAX_BYTES));
      }
      List<SourceTable> sources = pair.name().select(tables, SourceTable::path);
      if (sources.isEmpty()) {
        List<String> known = tables.stream().map(SourceTable::name).toList();
        throw new BadOptionException(
            "--targetNames: %s is not among the selected tables.%s"
                .formatted(pair.name(), Suggestions.didYouMean(pair.name().simpleName(), known)));
      }
      if (sources.size() > 1 && !pair.name().hasWildcard()) {
        throw new BadOptionException(
            "--targetNames: %s could be %s or %s. Write it with its schema."
                .formatted(pair.name(), sources.get(0).label(), sources.get(1).label()));
      }
      for (SourceTable source : sources) {
        String earlier = chosen.put(source.label(), target);
        if (earlier != null && !earlier.equals(target)) {
          throw new BadOptionException(
              "--targetNames sends %s to both %s and %s. Choose one."
                  .formatted(source.label(), earlier, target));
        }
      }
    }
    return chosen;
  }
}
