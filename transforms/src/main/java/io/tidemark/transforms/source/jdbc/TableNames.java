package io.tidemark.transforms.source.jdbc;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.NamePattern;
import io.tidemark.options.Suggestions;
import io.tidemark.options.TableSettings;
import io.tidemark.transforms.sql.SqlText;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Finds the tables that users' names and patterns mean. */
public record TableNames<T extends TableNames.Listed>(List<T> all) {
  /** A table or view in a catalogue. */
  public interface Listed {
    String schema();

    String name();

    /** Returns its schema's place among those in which a plain name is looked up, or 0. */
    int searchRank();

    /** Whether a pattern takes it: a table, and not a view or a partition. */
    boolean isPlainTable();

    boolean isSystem();

    default List<String> path() {
      return List.of(schema(), name());
    }

    /** Returns its name in reports and stored state. */
    default String label() {
      return labelOf(schema()) + "." + labelOf(name());
    }

    private static String labelOf(String part) {
      boolean isPlain = part.matches("[^.\",*:=()\\p{Cntrl}]+");
      return isPlain ? part : '"' + part.replace("\"", "\"\"") + '"';
    }
  }

  /**
   * What the options select.
   *
   * @param named each table, and whether a name rather than a pattern took it
   */
  public record Choice<T>(Map<T, Boolean> named, Set<T> excluded) {}

  /** Returns what the options select, or throws {@link BadOptionException}. */
  public Choice<T> select(TableSettings settings) {
    Map<T, Boolean> named = new LinkedHashMap<>();
    for (NamePattern name : settings.tables()) {
      match("tables", name)
          .forEach(table -> named.merge(table, !name.hasWildcard(), Boolean::logicalOr));
    }
    Set<T> excluded = new HashSet<>();
    for (NamePattern name : settings.excludeTables()) {
      // Without a schema it means every selected table of that name.
      List<T> among = name.select(named.keySet(), Listed::path);
      try {
        excluded.addAll(among.isEmpty() ? match("excludeTables", name) : among);
      } catch (BadOptionException e) {
        boolean ambiguous =
            !name.hasWildcard() && !name.select(searchedBy(name), Listed::path).isEmpty();
        if (ambiguous || !settings.inherited().contains(name)) {
          throw e;
        }
      }
    }
    named.keySet().removeAll(excluded);
    if (named.isEmpty()) {
      throw new BadOptionException("--excludeTables leaves no table to copy.");
    }
    return new Choice<>(named, excluded);
  }

  /** Returns the schema and name of each table, by label. */
  public Map<String, List<String>> paths() {
    return all.stream().collect(Collectors.toMap(Listed::label, Listed::path, (one, same) -> one));
  }

  /** Returns the table that a name in SQL probably means. */
  public Optional<T> find(SqlText name) {
    String parts =
        name.matcher(SqlText.NAME)
            .results()
            .map(part -> name.slice(part, 0).unquoted())
            .collect(joining("."));
    return all.stream()
        .filter(
            table ->
                parts.equalsIgnoreCase(table.schema() + "." + table.name())
                    || (table.searchRank() > 0 && parts.equalsIgnoreCase(table.name())))
        .min(Comparator.comparingInt(Listed::searchRank));
  }

  private List<T> searchedBy(NamePattern name) {
    return name.isQualified() ? all : all.stream().filter(table -> table.searchRank() > 0).toList();
  }

  private List<T> match(String option, NamePattern name) {
    List<T> searched = searchedBy(name);
    if (name.hasWildcard()) {
      List<T> plain =
          searched.stream().filter(table -> table.isPlainTable() && !table.isSystem()).toList();
      List<T> matches = name.select(plain, Listed::path);
      if (matches.isEmpty()) {
        throw new BadOptionException(
            "--%s: no table matches %s. A pattern matches tables, not views or partitions; write SCHEMA.* for a whole schema."
                .formatted(option, name));
      }
      return matches;
    }
    List<T> matches = name.select(searched, Listed::path);
    if (matches.isEmpty()) {
      Map<String, String> labels = new LinkedHashMap<>();
      all.stream()
          .filter(table -> !table.isSystem())
          .forEach(table -> labels.putIfAbsent(table.name(), table.label()));
      String suggestion =
          Suggestions.didYouMean(
              name.simpleName(), labels.keySet(), near -> requireNonNull(labels.get(near)));
      String advice =
          suggestion.isEmpty()
              ? " Check its name, its schema and the database in --jdbcUrl."
              : suggestion;
      throw new BadOptionException(
          "--%s: there is no table or view %s.%s".formatted(option, name, advice));
    }
    T first = Collections.min(matches, Comparator.comparingInt(Listed::searchRank));
    for (T other : matches) {
      if (!other.equals(first) && other.searchRank() == first.searchRank()) {
        throw new BadOptionException(
            "--%s: %s could be %s or %s. Spell it exactly, in double quotes."
                .formatted(option, name, first.label(), other.label()));
      }
    }
    return List.of(first);
  }
}
