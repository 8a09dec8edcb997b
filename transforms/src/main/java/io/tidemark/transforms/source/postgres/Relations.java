package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.NamePattern;
import io.tidemark.options.Suggestions;
import io.tidemark.options.TableSettings;
import io.tidemark.transforms.source.jdbc.Database;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Every table and view of a database, and which of them the user's names and patterns mean. */
final class Relations {
  private static final String LIST =
      """
      SELECT c.oid, n.nspname, c.relname, c.relkind, c.relispartition,
        coalesce(array_position(current_schemas(false), n.nspname), 0),
        has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
        has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT'),
        ARRAY(SELECT inhparent::int8 FROM pg_inherits WHERE inhrelid = c.oid)
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't'
      ORDER BY n.nspname, c.relname\
      """;

  /**
   * A row of pg_class.
   *
   * @param searchRank its schema's place in the search path, or 0
   * @param granted whether the role may select all of it
   */
  record Relation(
      long oid,
      String schema,
      String name,
      char kind,
      boolean partition,
      int searchRank,
      boolean granted,
      boolean anyColumnGranted,
      List<Long> parents) {
    List<String> path() {
      return List.of(schema, name);
    }

    String sql() {
      return POSTGRES.quote(schema) + "." + POSTGRES.quote(name);
    }

    String label() {
      return path().stream()
          .map(part -> part.matches("[^.\",*:=()\\p{Cntrl}]+") ? part : POSTGRES.quote(part))
          .collect(joining("."));
    }

    boolean isTable() {
      return kind == 'r' || kind == 'p';
    }

    private boolean isSystem() {
      return schema.startsWith("pg_") || schema.equals("information_schema");
    }
  }

  /**
   * A relation that becomes a target's source.
   *
   * @param members the relations that hold its rows
   */
  record Selected(Relation root, boolean named, List<Relation> members) {}

  private final List<Relation> all;
  private final Map<Long, List<Relation>> children = new HashMap<>();

  Relations(Database database) {
    all =
        database.query(
            LIST,
            row ->
                new Relation(
                    row.getLong(1),
                    row.getString(2),
                    row.getString(3),
                    row.getString(4).charAt(0),
                    row.getBoolean(5),
                    row.getInt(6),
                    row.getBoolean(7),
                    row.getBoolean(8),
                    List.of((Long[]) row.getArray(9).getArray())));
    for (Relation relation : all) {
      relation
          .parents()
          .forEach(
              parent -> children.computeIfAbsent(parent, oid -> new ArrayList<>()).add(relation));
    }
  }

  /** Returns what the options select, or throws {@link BadOptionException}. */
  List<Selected> select(TableSettings settings) {
    Map<Relation, Boolean> named = new LinkedHashMap<>();
    for (NamePattern name : settings.tables()) {
      List<Relation> matches = match("tables", name);
      matches.forEach(relation -> named.merge(relation, !name.hasWildcard(), Boolean::logicalOr));
    }
    Set<Relation> excluded = new HashSet<>();
    for (NamePattern name : settings.excludeTables()) {
      // Without a schema it means every selected table of that name.
      List<Relation> among = name.select(named.keySet(), Relation::path);
      excluded.addAll(among.isEmpty() ? match("excludeTables", name) : among);
    }
    named.keySet().removeAll(excluded);
    if (named.isEmpty()) {
      throw new BadOptionException("--excludeTables leaves no table to copy.");
    }
    // An inheritance child that is copied itself keeps its own columns there, and its rows arrive
    // once.
    Predicate<Relation> leftOut =
        child -> excluded.contains(child) || (!child.partition() && named.containsKey(child));
    return named.entrySet().stream()
        .map(
            entry ->
                new Selected(
                    entry.getKey(),
                    entry.getValue(),
                    members(entry.getKey(), leftOut).distinct().toList()))
        .toList();
  }

  private Stream<Relation> members(Relation parent, Predicate<Relation> leftOut) {
    Stream<Relation> below =
        children.getOrDefault(parent.oid(), List.of()).stream()
            .filter(leftOut.negate())
            .flatMap(child -> members(child, leftOut));
    return parent.kind() == 'p' ? below : Stream.concat(Stream.of(parent), below);
  }

  private List<Relation> match(String option, NamePattern name) {
    List<Relation> visible = all.stream().filter(relation -> relation.searchRank() > 0).toList();
    if (name.hasWildcard()) {
      List<Relation> tables =
          (name.isQualified() ? all : visible)
              .stream()
                  .filter(
                      relation ->
                          relation.isTable() && !relation.partition() && !relation.isSystem())
                  .toList();
      List<Relation> matches = name.select(tables, Relation::path);
      if (matches.isEmpty()) {
        throw new BadOptionException(
            "--%s: no table matches %s. A pattern matches tables, not views or partitions; write SCHEMA.* for a whole schema."
                .formatted(option, name));
      }
      return matches;
    }
    List<Relation> matches = name.select(name.isQualified() ? all : visible, Relation::path);
    if (matches.isEmpty()) {
      List<Relation> others = all.stream().filter(relation -> !relation.isSystem()).toList();
      String suggestion =
          Suggestions.didYouMean(
              name.simpleName(),
              others.stream().map(Relation::name).toList(),
              near ->
                  others.stream()
                      .filter(relation -> relation.name().equals(near))
                      .findFirst()
                      .orElseThrow()
                      .label());
      throw new BadOptionException(
          "--%s: there is no table or view %s.%s"
              .formatted(
                  option,
                  name,
                  suggestion.isEmpty()
                      ? " Check its name, its schema and the database in --jdbcUrl."
                      : suggestion));
    }
    Relation first = Collections.min(matches, Comparator.comparingInt(Relation::searchRank));
    for (Relation other : matches) {
      if (!other.equals(first) && other.searchRank() == first.searchRank()) {
        throw new BadOptionException(
            "--%s: %s could be %s or %s. Spell it exactly, in double quotes."
                .formatted(option, name, first.label(), other.label()));
      }
    }
    return List.of(first);
  }
}
