package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.Objects.requireNonNull;

import io.tidemark.options.ExtractSettings;
import io.tidemark.options.LoadSettings;
import io.tidemark.options.QuerySettings;
import io.tidemark.transforms.change.OpenTransactions;
import io.tidemark.transforms.change.Snapshot;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.schema.Stamp;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.source.SourceSession;
import io.tidemark.transforms.source.jdbc.ColumnProbe;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.SqlJudge;
import io.tidemark.transforms.source.jdbc.TableSql;
import io.tidemark.transforms.source.jdbc.UserCondition;
import io.tidemark.transforms.source.jdbc.UserQuery;
import io.tidemark.transforms.source.postgres.Relations.Selected;
import io.tidemark.transforms.sql.SqlText;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The connection that locks a run's tables and exports its snapshot. Its transaction is READ
 * COMMITTED, so the snapshot can be taken after the locks, whichever statement took them.
 */
final class PostgresSession implements SourceSession {
  private static final String CLOCK =
      "(extract(epoch FROM date_trunc('second', statement_timestamp()))::int8 * 1000000 +"
          + " extract(microseconds FROM statement_timestamp())::int8 % 1000000)";

  private static final String CLUSTER =
      "(SELECT system_identifier FROM pg_control_system()) || '/' || (SELECT oid FROM pg_database"
          + " WHERE datname = current_database())";

  private static final String CHECKPOINT_TIMELINE =
      "greatest(timeline_id, min_recovery_end_timeline) FROM pg_control_checkpoint(),"
          + " pg_control_recovery()";

  private static final String WAL_TIMELINE =
      "('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::int";

  private static final String RUNNING =
      """
      SELECT virtualxid FROM pg_locks JOIN pg_stat_activity USING (pid)
      WHERE locktype = 'virtualxid' AND mode = 'ExclusiveLock' AND datname = current_database()
        AND usesysid IS NOT NULL AND NOT starts_with(application_name, '%s')\
      """
          .formatted(PostgresSource.APPLICATION);

  private final PostgresSource source;
  private final ExtractSettings settings;
  private final String runId;
  private final Consumer<Failure> onLost;
  private final @Nullable UserCondition condition;
  private final Database holder;
  private final SqlJudge judge;
  private final Set<Selected> locked = new HashSet<>();
  private List<SourceTable> described = List.of();
  private @Nullable LockWatch watch;
  private boolean conditionReadsClock;
  private volatile boolean holdsLocks = true;

  PostgresSession(
      PostgresSource source, ExtractSettings settings, String runId, Consumer<Failure> onLost) {
    this.source = source;
    this.settings = settings;
    this.runId = runId;
    this.onLost = onLost;
    this.condition = UserCondition.of(settings.tables(), POSTGRES);
    this.holder = source.open(runId);
    this.judge = new PostgresSqlJudge(holder);
  }

  static TidemarkException tablesChanged() {
    return new TidemarkException(
        new Failure(
            Failure.Kind.SNAPSHOT_LOST, "The definition of a table changed during the run."));
  }

  @Override
  public Discovery discover() {
    holder.execute(source.begin(holder, null));
    List<Selected> selected = select();
    Duration patience = settings.load().retryInterval().multipliedBy(settings.load().retryCount());
    Map<Selected, String> problems = new TableLocks(holder, patience).lock(selected);
    selected.stream().filter(table -> !problems.containsKey(table)).forEach(locked::add);
    watch = new LockWatch(holder, runId, () -> holdsLocks, onLost);
    described = describe(selected);
    return new Discovery(
        described,
        problems.entrySet().stream()
            .collect(
                Collectors.toMap(
                    problem -> problem.getKey().root().label(),
                    problem -> new Failure(Failure.Kind.PERMANENT, problem.getValue()))));
  }

  private List<Selected> select() {
    return settings.tables().query() == null
        ? new Relations(holder).select(settings.tables())
        : List.of();
  }

  private List<SourceTable> describe(List<Selected> selected) {
    ColumnProbe probe =
        (list, from) -> isolated(() -> new PostgresProbe(holder).columnsOf(list, from));
    QuerySettings query = settings.tables().query();
    if (query != null) {
      return List.of(describe(new UserQuery("query", query.text(), POSTGRES), probe));
    }
    TableCatalog catalog = new TableCatalog(holder, selected, locked);
    return selected.stream()
        .map(
            table ->
                locked.contains(table)
                    ? probe.withExtraColumns(
                        catalog.describe(table), settings.tables(), POSTGRES, judge)
                    : catalog.describe(table))
        .toList();
  }

  /** Probing a query locks what it reads, and the locks show what that is. */
  private SourceTable describe(UserQuery query, ColumnProbe probe) {
    SourceTable table =
        query.describe(
            settings,
            probe,
            judge,
            name ->
                new Relations(holder)
                    .find(name)
                    .map(
                        found ->
                            new TableCatalog(holder, List.of(found), Set.of(found))
                                .describe(found)));
    boolean elsewhere =
        holder.queryOne(
            "SELECT EXISTS (SELECT FROM pg_locks JOIN pg_class c ON c.oid = relation WHERE pid ="
                + " pg_backend_pid() AND ("
                + TableCatalog.WRITTEN_ELSEWHERE
                + "))",
            row -> row.getBoolean(1));
    return table
        .with(table.identity(), elsewhere)
        .plus(
            List.of(),
            List.of(),
            settings.tables().acceptRowSecurity() ? TableCatalog.SECURED : null);
  }

  @Override
  public void check(TableSpec spec) {
    SourceTable table = spec.table();
    List<String> denied =
        Stream.concat(
                spec.columns().keySet().stream(),
                Stream.ofNullable(spec.stamp()).map(Stamp::column))
            .distinct()
            .filter(name -> !table.column(name).readable())
            .toList();
    if (!denied.isEmpty()) {
      throw new TidemarkException(
          "permission denied for %s. GRANT SELECT on the table to this role, or add --excludeColumns."
              .formatted(String.join(", ", denied)));
    }
    if (condition == null && table.changesUnseen() == null) {
      return;
    }
    SourceTable.Part part = table.parts().get(0);
    String plan;
    try {
      plan =
          String.join(
              "\n",
              isolated(
                  () ->
                      holder.query(
                          "EXPLAIN SELECT"
                              + new TableSql(POSTGRES, spec, settings.tables()).from(part, ""),
                          row -> row.getString(1))));
    } catch (TidemarkException e) {
      String state = Database.stateOf(e);
      if (condition != null
          && !state.equals("42501")
          && (state.startsWith("42") || state.startsWith("22"))) {
        throw condition.doesNotWork(table, e);
      }
      throw e;
    }
    if (condition != null && PostgresSqlJudge.readsClock(condition.condition(), plan)) {
      conditionReadsClock = true;
      UserCondition.requireClockIsHarmless(spec);
    }
  }

  /** Runs a query whose failure must not end the transaction. If it succeeds, its locks stay. */
  private <T> T isolated(Supplier<T> query) {
    // The watch must not come between these statements.
    return holder.with(
        connection -> {
          holder.execute("SAVEPOINT isolated");
          try {
            return query.get();
          } catch (TidemarkException e) {
            holder.execute("ROLLBACK TO isolated");
            throw e;
          } finally {
            holder.execute("RELEASE isolated");
          }
        });
  }

  @Override
  public @Nullable String conditionChangesUnseen(TableSpec spec) {
    if (condition == null) {
      return null;
    }
    // The plan has shown which of its texts are times, so the judge is given the code alone.
    String code = condition.condition().code();
    return (conditionReadsClock || judge.readsMoreThanItsRow(new SqlText(code, code), spec.table()))
        ? UserCondition.READS_MORE
        : null;
  }

  @Override
  public boolean seesOpenTransactions() {
    return holder.queryOne("SELECT NOT pg_is_in_recovery()", row -> row.getBoolean(1));
  }

  @Override
  public Map<String, Long> newestStamps(List<TableSpec> specs) {
    if (settings.load().maxConnections() == 1) {
      return newestStamps(specs, holder);
    }
    // It may scan a whole view, and the holder must stay free to watch.
    try (Database second = source.openSecond(runId)) {
      second.execute(source.begin(second, null));
      return newestStamps(specs, second);
    }
  }

  private Map<String, Long> newestStamps(List<TableSpec> specs, Database database) {
    long clock = database.queryOne("SELECT " + CLOCK, row -> row.getLong(1));
    Map<String, Long> newest = new HashMap<>();
    for (TableSpec spec : specs) {
      Stamp stamp = requireNonNull(spec.stamp());
      TableSql sql = new TableSql(POSTGRES, spec, settings.tables());
      try {
        database.execute("SAVEPOINT probe");
        for (SourceTable.Part part : spec.table().parts()) {
          // Neither -infinity nor a year before 1 can be a bound.
          database
              .queryOne(
                  sql.newestStamp(part, clock, ColumnType.of(ColumnType.Kind.TEXT)),
                  row -> Optional.ofNullable(row.getString(1)))
              .filter(text -> !text.matches("-infinity|.*BC"))
              .ifPresent(text -> newest.merge(spec.table().label(), stamp.parse(text), Math::max));
        }
      } catch (TidemarkException e) {
        // With no stamp the table is read in full, and that read reports what is wrong with it.
        newest.remove(spec.table().label());
      }
      database.execute("ROLLBACK TO probe; RELEASE probe");
    }
    return newest;
  }

  @Override
  public OpenTransactions openTransactions() {
    holder.execute(LockWatch.REFRESH_ACTIVITY);
    // In this order, a transaction that is being prepared shows in one list or both.
    Set<String> running = Set.copyOf(holder.query(RUNNING, row -> row.getString(1)));
    return new OpenTransactions(
        running,
        Set.copyOf(
            holder.query(
                "SELECT transaction FROM pg_prepared_xacts WHERE database = current_database()",
                row -> row.getString(1))));
  }

  @Override
  public Snapshot takeSnapshot() {
    boolean shared = settings.load().consistency() == LoadSettings.Consistency.RUN;
    String timeline = timeline();
    // A snapshot cannot be exported from under a savepoint. Releasing it keeps the locks.
    holder.execute("RELEASE " + TableLocks.SAVEPOINT);
    Snapshot snapshot =
        holder.queryOne(
            "SELECT %s, %s, %s, txid_snapshot_xmin(txid_current_snapshot()), txid_snapshot_xmax(txid_current_snapshot()), (extract(epoch FROM pg_postmaster_start_time()) * 1e6)::int8"
                .formatted(shared ? "pg_export_snapshot()" : "NULL", CLOCK, CLUSTER),
            row ->
                new Snapshot(
                    row.getString(1),
                    row.getLong(2),
                    row.getString(3) + "/" + timeline,
                    row.getString(6),
                    row.getLong(4),
                    row.getLong(5)));
    // Attaching a partition or renaming an enum label does not wait for our locks. If the catalogue
    // reads the same before and after the snapshot, that is what the snapshot sees.
    Map<String, SourceTable> now =
        describe(select()).stream().collect(Collectors.toMap(SourceTable::label, table -> table));
    Set<String> held =
        locked.stream().map(table -> table.root().label()).collect(Collectors.toSet());
    for (SourceTable table : described) {
      SourceTable again = now.get(table.label());
      if ((held.contains(table.label()) || table.query() != null)
          && (again == null || !again.hasSameShape(table))) {
        throw tablesChanged();
      }
    }
    if (!shared) {
      holdsLocks = false;
      holder.execute("ROLLBACK");
      if (settings.load().maxConnections() == 1) {
        close();
      }
    }
    return snapshot;
  }

  /**
   * After a promotion the checkpoint's timeline lags. A standby and some hosted servers have only
   * that.
   */
  private String timeline() {
    if (seesOpenTransactions()) {
      try {
        return isolated(() -> holder.queryOne("SELECT " + WAL_TIMELINE, row -> row.getString(1)));
      } catch (TidemarkException notOffered) {
        // If the connection is at fault, the next query says so.
      }
    }
    return holder.queryOne("SELECT " + CHECKPOINT_TIMELINE, row -> row.getString(1));
  }

  @Override
  public void close() {
    if (watch != null) {
      watch.close();
    }
    holder.close();
  }
}
