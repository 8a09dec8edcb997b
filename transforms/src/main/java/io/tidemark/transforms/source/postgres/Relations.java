package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.TableSettings;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.TableNames;
import io.tidemark.transforms.sql.SqlText;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Every table and view of a database, and which of them the user's names and patterns mean. */
final class Relations {
  private static final String LIST =
      """
      SELECT c.oid, n.nspname, c.relname, c.relkind, c.relispartition,
        coalesce(array_position(current_schemas(false), n.nspname), 0),
        has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
        has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT'),
        ARRAY(SELECT inhparent::int8 FROM pg_inherits WHERE inhrelid = c.oid%s),
        CASE WHEN c.relhasindex THEN (SELECT count(*) FROM pg_index WHERE indrelid = c.oid) END, c.relpersistence = 'u'
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't'
      ORDER BY n.nspname, c.relname\
      """;

  private static final int FIRST_WITH_CONCURRENT_DETACH = 14;

  private static final String VIEW_USES =
      """
      SELECT ev_class, array_agg(DISTINCT refobjid::int8) FROM pg_rewrite r JOIN pg_depend ON objid = r.oid
      WHERE ev_type = '1' AND classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass GROUP BY 1\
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
      List<Long> parents,
      int indexes,
      boolean unlogged)
      implements TableNames.Listed {

    String sql() {
      return POSTGRES.quote(schema) + "." + POSTGRES.quote(name);
    }

    @Override
    public boolean isPlainTable() {
      return isTable() && !partition;
    }

    boolean isTable() {
      return kind == 'r' || kind == 'p';
    }

    @Override
    public boolean isSystem() {
      return schema.startsWith("pg_")
          || schema.equals("information_schema")
          || ExtensionTables.isInternal(schema);
    }
  }

  /**
   * A relation that becomes a target's source.
   *
   * @param members the relations that hold its rows
   * @param leftOut those below it whose rows are not copied with it
   * @param managed whether it is one of the {@link ExtensionTables}, and so its own only member
   */
  record Selected(
      Relation root,
      boolean named,
      List<Relation> members,
      List<Relation> leftOut,
      boolean managed) {
    Stream<Relation> withMembers() {
      return Stream.concat(Stream.of(root), members.stream());
    }
  }

  private final Database database;
  private final List<Relation> all;
  private final ExtensionTables extensions;
  private final Map<Long, Relation> byOid = new HashMap<>();
  private final Map<Long, List<Relation>> children = new HashMap<>();

  private @Nullable Map<Long, List<Long>> viewUses;

  Relations(PostgresConnection connection) {
    database = connection.database();
    // A parent no longer shows the rows of a partition whose detaching has begun.
    boolean detaches = connection.version() >= FIRST_WITH_CONCURRENT_DETACH;
    all =
        database.query(
            LIST.formatted(detaches ? " AND NOT inhdetachpending" : ""), Relations::read);
    extensions = new ExtensionTables(database, all);
    for (Relation relation : all) {
      byOid.put(relation.oid(), relation);
      for (long parent : relation.parents()) {
        children.computeIfAbsent(parent, oid -> new ArrayList<>()).add(relation);
      }
    }
  }

  private static Relation read(ResultSet row) throws SQLException {
    return new Relation(
        row.getLong(1),
        row.getString(2),
        row.getString(3),
        row.getString(4).charAt(0),
        row.getBoolean(5),
        row.getInt(6),
        row.getBoolean(7),
        row.getBoolean(8),
        List.of((Long[]) row.getArray(9).getArray()),
        row.getInt(10),
        row.getBoolean(11));
  }

  /** Returns what the options select, or throws {@link BadOptionException}. */
  List<Selected> select(TableSettings settings) {
    TableNames.Choice<Relation> choice = new TableNames<>(all).select(settings);
    Map<Relation, Boolean> named = choice.named();
    // An inheritance child that is selected itself is copied separately. So it keeps its own
    // columns, and its rows arrive once.
    Predicate<Relation> leftOut =
        child ->
            choice.excluded().contains(child) || (!child.partition() && named.containsKey(child));
    return named.entrySet().stream()
        .map(entry -> selected(entry.getKey(), entry.getValue(), leftOut))
        .toList();
  }

  private Selected selected(Relation root, boolean named, Predicate<Relation> leftOut) {
    Set<Relation> members = new LinkedHashSet<>(members(root, leftOut).toList());
    boolean managed = extensions.isManaged(root);
    return new Selected(
        root,
        named,
        managed ? List.of(root) : List.copyOf(members),
        members(root, child -> false).filter(member -> !members.contains(member)).toList(),
        managed);
  }

  Map<String, List<String>> paths() {
    return new TableNames<>(all).paths();
  }

  boolean isManaged(Relation relation) {
    return extensions.isManaged(relation);
  }

  /** Whether a relation's rows lie on another server. */
  boolean isRemote(Relation relation) {
    return relation.kind() == 'f' || extensions.isDistributed(relation);
  }

  private Stream<Relation> members(Relation parent, Predicate<Relation> leftOut) {
    Stream<Relation> below =
        children.getOrDefault(parent.oid(), List.of()).stream()
            .filter(leftOut.negate())
            .flatMap(child -> members(child, leftOut));
    return parent.kind() == 'p' ? below : Stream.concat(Stream.of(parent), below);
  }

  /** Returns the table that a name in SQL probably means. */
  Optional<Selected> find(SqlText name) {
    Optional<Relation> found = new TableNames<>(all).find(name);
    return found.map(
        table ->
            new Selected(table, /* named= */ true, List.of(table), List.of(), isManaged(table)));
  }

  /**
   * Returns what a statement that names some relations may lock: those, their partitions, and what
   * their views use.
   */
  Set<Relation> reachedFrom(List<Long> oids) {
    Set<Relation> reached = new HashSet<>();
    Deque<Long> next = new ArrayDeque<>(oids);
    while (!next.isEmpty()) {
      Relation relation = byOid.get(next.remove());
      if (relation != null && reached.add(relation)) {
        children.getOrDefault(relation.oid(), List.of()).forEach(child -> next.add(child.oid()));
        if (relation.kind() == 'v') {
          next.addAll(viewUses().getOrDefault(relation.oid(), List.of()));
        }
      }
    }
    return reached;
  }

  private Map<Long, List<Long>> viewUses() {
    if (viewUses == null) {
      viewUses = database.queryById(VIEW_USES, row -> List.of((Long[]) row.getArray(2).getArray()));
    }
    return viewUses;
  }

  /** Returns a list of oids for IN, which is never empty. */
  static String oids(Stream<Relation> relations) {
    return Stream.concat(Stream.of(0L), relations.map(Relation::oid))
        .map(String::valueOf)
        .collect(joining(","));
  }
}
