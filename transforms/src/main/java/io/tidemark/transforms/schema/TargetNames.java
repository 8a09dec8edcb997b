package io.tidemark.transforms.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.NamePattern;
import io.tidemark.options.Suggestions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Gives each table a target name that is safe as a folder name. */
final class TargetNames {
  /** Leaves out what file systems, globs and Hive-style partition names give a meaning. */
  private static final Pattern UNSAFE =
      Pattern.compile("[^\\p{L}\\p{M}\\p{N}_ .$+()-]|^[. ]|[. ]$");

  private static final String RESERVED = "_tidemark";
  private static final int MAX_BYTES = 200;

  private TargetNames() {}

  /** Returns the target of each table, by label. */
  static Map<String, String> of(List<SourceTable> tables, List<NamePattern.Assignment> given) {
    Map<String, String> chosen = chosen(tables, given);
    Map<String, String> targets = new HashMap<>();
    // Some file systems ignore letter case.
    Map<String, SourceTable> owners = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    for (SourceTable table : tables) {
      String target = chosen.getOrDefault(table.label(), safe(table.defaultTarget()));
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
      List<SourceTable> tables, List<NamePattern.Assignment> given) {
    Map<String, String> chosen = new HashMap<>();
    for (NamePattern.Assignment pair : given) {
      String target = pair.value();
      if (target.isEmpty()
          || !safe(target).equals(target)
          || target.getBytes(UTF_8).length > MAX_BYTES) {
        throw new BadOptionException(
            "--targetNames: %s cannot be a folder's name. Use letters, digits and underscores, at most %s bytes."
                .formatted(target, MAX_BYTES));
      }
      List<SourceTable> sources = pair.name().select(tables, SourceTable::path);
      if (sources.isEmpty()) {
        throw new BadOptionException(
            "--targetNames: %s is not among the selected tables.%s"
                .formatted(
                    pair.name(),
                    Suggestions.didYouMean(
                        pair.name().simpleName(),
                        tables.stream().map(SourceTable::name).toList())));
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

  private static String safe(String name) {
    return name.equalsIgnoreCase(RESERVED) ? name + "_" : UNSAFE.matcher(name).replaceAll("_");
  }
}
