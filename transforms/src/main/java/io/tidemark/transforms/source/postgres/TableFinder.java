package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.ExtractSettings;
import io.tidemark.options.QuerySettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.Removals;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.SourceSession;
import io.tidemark.transforms.source.jdbc.ColumnProbe;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.SqlJudge;
import io.tidemark.transforms.source.jdbc.UserCondition;
import io.tidemark.transforms.source.jdbc.UserQuery;
import io.tidemark.transforms.source.postgres.Relations.Relation;
import io.tidemark.transforms.source.postgres.Relations.Selected;
import io.tidemark.transforms.sql.SqlText;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds and describes a run's tables, or its query, within one transaction. It keeps no lock on any
 * of them.
 */
final class TableFinder {
  private final PostgresConnection connection;
  private final ExtractSettings settings;
  private final SqlJudge judge;
  private final Server server;
  private final Relations relations;
  private final ColumnProbe probe;
  private final Map<String, Failure> problems = new HashMap<>();
  private long mostLocks = 1;

  TableFinder(
      PostgresConnection connection, ExtractSettings settings, SqlJudge judge, Server server) {
    this.connection = connection;
    this.settings = settings;
    this.judge = judge;
    this.server = server;
    this.relations = new Relations(connection);
    this.probe =
        (list, from) ->
            connection.briefly(
                () -> new PostgresProbe(connection.database()).columnsOf(list, from));
  }

  /** Describes those of the selected tables whose label passes a test. */
  SourceSession.Discovery find(Predicate<String> wanted) {
    QuerySettings query = settings.tables().query();
    if (query != null) {
      return new SourceSession.Discovery(
          List.of(describe(new UserQuery("query", query.text(), POSTGRES))), problems);
    }
    List<Selected> selected =
        relations.select(settings.tables()).stream()
            .filter(table -> wanted.test(table.root().label()))
            .toList();
    TableCatalog catalog = new TableCatalog(connection, selected);
    Stream<Relation> members = selected.stream().flatMap(table -> table.members().stream());
    RemovalCounters counters =
        new RemovalCounters(connection, members.map(each -> Long.toString(each.oid())).toList());
    return new SourceSession.Discovery(
        selected.stream().map(table -> describe(table, catalog, counters)).toList(), problems);
  }

  Map<String, List<String>> allTables() {
    return relations.paths();
  }

  /** Returns the most locks that one statement on any of the tables may take. */
  long mostLocks() {
    return mostLocks;
  }

  private SourceTable describe(Selected table, TableCatalog catalog, RemovalCounters counters) {
    try {
      if (!table.root().anyColumnGranted()) {
        throw new TidemarkException(
            "permission denied. GRANT SELECT on it, and USAGE on its schema, to this role.");
      } else if (server.isStandby() && table.members().stream().anyMatch(Relation::unlogged)) {
        throw new TidemarkException(
            "It is unlogged, so a standby has none of its rows. Read it from the primary, or leave"
                + " it out with --excludeTables.");
      }
      if (table.managed()
          ? !table.leftOut().isEmpty()
          : table.members().stream().anyMatch(relations::isManaged)) {
        throw new TidemarkException(
            "An extension keeps the rows of some tables below it, so it cannot be read in parts."
                + " Name those tables themselves in --tables, and exclude none of their"
                + " partitions.");
      }
      SourceTable described = catalog.describe(table);
      Set<Relation> reached = relations.reachedFrom(List.of(table.root().oid()));
      if (described.parts().size() == 1) {
        requireRoomForLocks(
            (table.members().size() == 1 && table.root().kind() != 'v' && !table.managed())
                ? Set.copyOf(table.members())
                : reached);
      } else if (hasUnprunableDefault(described)) {
        requireRoomForLocks(reached);
      }
      requireRoomForSubqueries(described, reached);
      // Only verify uses the plain name, and it leaves most of the server's locks to others.
      SourceTable.Part plain =
          locks(reached) <= server.lockTableSize() / 4 ? catalog.plain(table) : null;
      Removals removals =
          described.writes() == SourceTable.Writes.PER_ROW ? counters.of(described) : null;
      boolean remote = reached.stream().anyMatch(relations::isRemote);
      SourceTable assured =
          described.toBuilder()
              .writtenElsewhere(described.writtenElsewhere() || remote)
              .assurances(new SourceTable.Assurances(!remote, plain, removals))
              .build();
      return probe.withExtraColumns(assured, settings.tables(), POSTGRES, judge);
    } catch (BadOptionException e) {
      if (table.named()) {
        throw e;
      }
      problems.put(
          table.root().label(), new Failure(Failure.Kind.MISFIT, String.valueOf(e.getMessage())));
      return catalog.describeUnreadable(table);
    } catch (TidemarkException e) {
      if (e.failure().kind() != Failure.Kind.PERMANENT
          && e.failure().kind() != Failure.Kind.CONTESTED) {
        throw e;
      }
      problems.put(table.root().label(), e.failure());
      return catalog.describeUnreadable(table);
    }
  }

  /** The subqueries of {@code --where} and {@code --extraColumns} lock their tables too. */
  private void requireRoomForSubqueries(SourceTable table, Set<Relation> own) {
    UserCondition condition = UserCondition.of(settings.tables(), POSTGRES);
    String extra = settings.tables().extraColumns();
    Stream<SqlText> texts =
        Stream.concat(
            Stream.ofNullable(condition).map(UserCondition::condition),
            Stream.ofNullable(extra).map(list -> ColumnProbe.extraColumns(list, POSTGRES)));
    for (SqlText text : texts.filter(SqlJudge::hasSubquery).toList()) {
      String query = "SELECT " + text.text() + " FROM " + table.from();
      // If the query is refused, the later check of its option says what is wrong with it.
      Set<Relation> others =
          Database.unlessRefused("plan a subquery", () -> reachedBy(query)).orElse(Set.of());
      requireRoomForLocks(
          others.stream().filter(relation -> !own.contains(relation)).collect(Collectors.toSet()));
    }
  }

  /**
   * The constraint of a default partition prunes no other partition if the key has several columns.
   */
  private boolean hasUnprunableDefault(SourceTable table) {
    String throughParent =
        table.parts().stream()
            .filter(part -> part.condition() != null)
            .flatMap(part -> part.members().stream())
            .collect(joining(","));
    String query =
        "SELECT EXISTS (SELECT FROM pg_partitioned_table WHERE partnatts > 1 AND partdefid IN (%s))"
            .formatted(throughParent);
    return !throughParent.isEmpty() && connection.database().queryBoolean(query);
  }

  private SourceTable describe(UserQuery query) {
    Set<Relation> reached = query.checked(() -> reachedBy(query.text()));
    requireRoomForLocks(reached);
    Function<Selected, SourceTable> alone =
        found -> new TableCatalog(connection, List.of(found)).describe(found);
    SourceTable table =
        query.describe(settings, probe, judge, name -> relations.find(name).map(alone));
    String anyElsewhere =
        "SELECT EXISTS (SELECT FROM pg_class c WHERE c.oid IN (%s) AND (%s))"
            .formatted(Relations.oids(reached.stream()), StorageCatalog.WRITTEN_ELSEWHERE);
    boolean elsewhere = connection.database().queryBoolean(anyElsewhere);
    boolean remote = reached.stream().anyMatch(relations::isRemote);
    return table.toBuilder()
        .writtenElsewhere(elsewhere || remote)
        .assurances(new SourceTable.Assurances(!remote, null, null))
        .changesUnseen(
            settings.tables().acceptRowSecurity() ? TableCatalog.SECURED : table.changesUnseen())
        .build();
  }

  /**
   * The server locks what an unused subquery names, but does not plan it, so it leaves the
   * partitions alone.
   */
  private Set<Relation> reachedBy(String query) {
    String locked =
        "WITH unused AS (%s) SELECT relation FROM pg_lock_status() WHERE pid = pg_backend_pid() AND relation >= 16384"
            .formatted(query);
    return relations.reachedFrom(
        connection.briefly(() -> connection.database().query(locked, row -> row.getLong(1))));
  }

  /**
   * The server keeps all locks in one table of a fixed size. When that is full, other sessions
   * fail.
   */
  private void requireRoomForLocks(Set<Relation> reached) {
    long locks = locks(reached);
    if (locks > server.lockTableSize()) {
      throw new TidemarkException(
          "Reading it could lock %s tables, partitions and indexes at once, and the server has room for %s locks in all. Copy the partitioned table itself, with SELECT granted on its partitions, or raise max_locks_per_transaction."
              .formatted(locks, server.lockTableSize()));
    }
    mostLocks = Math.max(mostLocks, locks);
  }

  private static long locks(Set<Relation> reached) {
    return reached.stream().mapToLong(relation -> 1L + relation.indexes()).sum();
  }
}
