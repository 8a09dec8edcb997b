package io.tidemark.transforms.source.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.incremental.OpenTransactions;
import io.tidemark.transforms.incremental.Snapshot;
import io.tidemark.transforms.schema.Cursor;
import io.tidemark.transforms.schema.EpochTime;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.source.Source;
import io.tidemark.transforms.source.SourceSession;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds a run's tables and holds their {@link TableWatch}. Its connection is closed before they are
 * read.
 */
final class JdbcSession implements SourceSession {
  private final JdbcSource source;
  private final TableAccess access;
  private final Link link;
  private final JdbcDialect dialect;
  private final ServerFacts server;
  private final ExtractSettings settings;
  private final SqlJudge judge = new StandardSqlJudge();
  private final JdbcCatalog catalog;
  private final Source.Watch watch;
  private final Map<String, Failure> contested = new HashMap<>();
  private boolean anyGuarded;

  /** Connects. */
  JdbcSession(JdbcSource source, String runId) {
    this.source = source;
    this.access = new TableAccess(source, runId);
    this.link = access.link();
    this.dialect = source.dialect();
    this.server = dialect.server();
    this.settings = source.settings();
    try {
      this.catalog = new JdbcCatalog(link, dialect, settings, judge);
      this.watch = TableAccess.publish(runId, source.watchTables(runId));
    } catch (RuntimeException e) {
      link.close();
      throw e;
    }
  }

  @Override
  public Discovery discover() {
    Discovery found = catalog.discover();
    found.tables().forEach(table -> access.watch().add(table, probe(table)));
    anyGuarded =
        found.tables().stream().anyMatch(table -> table.writes() == SourceTable.Writes.PER_ROW);
    return found;
  }

  /** Subqueries in the condition and in extra columns lock their tables too. */
  private String probe(SourceTable table) {
    UserCondition condition = UserCondition.of(settings.tables(), dialect);
    Stream<String> computed =
        table.columns().stream().filter(SourceColumn::isExtra).map(SourceColumn::sql);
    return Stream.concat(Stream.of("1"), computed)
            .collect(joining(", ", "SELECT ", " FROM " + table.from()))
        + Conditions.where("1 = 0", condition == null ? null : condition.sql());
  }

  /** Returns the {@link Snapshot#history}. Only the URL tells one database from another. */
  private String history() {
    return UUID.nameUUIDFromBytes(settings.connection().url().getBytes(UTF_8)).toString();
  }

  @Override
  public boolean mayBeDatabaseOf(String history) {
    return history().equals(history);
  }

  @Override
  public Map<String, List<String>> allTables() {
    return catalog.names().paths();
  }

  @Override
  public boolean hasType(String name) {
    return SourceSession.super.hasType(name)
        || link.with(connection -> listsType(connection, name));
  }

  private static boolean listsType(Connection connection, String name) throws SQLException {
    try (ResultSet types = connection.getMetaData().getTypeInfo()) {
      while (types.next()) {
        if (name.equalsIgnoreCase(types.getString("TYPE_NAME"))) {
          return true;
        }
      }
      return false;
    }
  }

  @Override
  public void check(TableSpec spec) {
    catalog.requireReadable(spec);
    UserCondition condition = UserCondition.of(settings.tables(), dialect);
    if (condition == null) {
      return;
    }
    try {
      String from = source.sql(spec).from(spec.table().parts().get(0), "", "1 = 0");
      link.ask(database -> database.queryTexts("SELECT 1" + from));
    } catch (TidemarkException e) {
      throw e.failure().kind() == Failure.Kind.PERMANENT
          ? condition.doesNotWork(spec.table(), e)
          : e;
    }
    if (SqlJudge.callsClock(condition.condition())) {
      UserCondition.requireClockIsHarmless(spec);
    }
  }

  @Override
  public @Nullable String conditionChangesUnseen(TableSpec spec) {
    UserCondition condition = UserCondition.of(settings.tables(), dialect);
    return (condition != null && judge.readsMoreThanItsRow(condition.condition(), spec.table()))
        ? UserCondition.READS_MORE
        : null;
  }

  @Override
  public boolean seesOpenTransactions() {
    return !settings.changes().lastUpdatedColumns().isEmpty()
        && link.ask(server::openTransactions) != null;
  }

  @Override
  public Map<String, Long> newestCursorValues(List<TableSpec> specs) {
    long clock = EpochTime.micros(link.ask(server::clock));
    Map<String, Long> newest = new HashMap<>();
    for (TableSpec spec : specs) {
      try {
        access
            .read(spec.table(), database -> newestCursorValue(database, spec, clock))
            .ifPresent(value -> newest.put(spec.table().label(), value));
      } catch (TidemarkException e) {
        if (e.failure().kind() == Failure.Kind.TRANSIENT) {
          throw e;
        }
        // A table that was dropped or altered meanwhile gets its true message in the next pass.
        contested.put(
            spec.table().label(), new Failure(Failure.Kind.CONTESTED, e.failure().message()));
      }
    }
    return newest;
  }

  private Optional<Long> newestCursorValue(Database database, TableSpec spec, long clock) {
    Cursor cursor = requireNonNull(spec.cursor());
    JdbcDialect.Getter getter =
        JdbcReader.getter(dialect, spec.table().column(cursor.column()), cursor.readAs());
    String query =
        source.sql(spec).newestCursorValue(spec.table().parts().get(0), clock, cursor.readAs());
    return database
        .queryOne(query, row -> Optional.ofNullable(getter.get(row, 1)))
        .map(largest -> JavaValues.toStored(largest, cursor.readAs()))
        .map(stored -> stored instanceof Number value ? Long.valueOf(value.longValue()) : null);
  }

  @Override
  public OpenTransactions openTransactions() {
    OpenTransactions open = link.ask(server::openTransactions);
    if (open == null) {
      throw new TidemarkException(
          new Failure(
              Failure.Kind.TRANSIENT, "The server's open transactions can no longer be seen."));
    }
    return open;
  }

  /** A reader takes this connection's place. */
  @Override
  public int spareConnections() {
    return (int) Math.min(Integer.MAX_VALUE, link.ask(server::spareConnections) + 1L);
  }

  @Override
  public Snapshot takeSnapshot() {
    // The start time is read before the counters, so that the next run notices any restore after
    // this point.
    String started = link.ask(server::started);
    ServerFacts.Counters counters =
        anyGuarded ? link.ask(server::counters) : ServerFacts.Counters.NONE;

    long clock = EpochTime.micros(link.ask(server::clock));
    disconnect();
    return new Snapshot(null, clock, history(), started, counters.oldestOpen(), counters.next());
  }

  @Override
  public Map<String, Failure> changedTables() {
    return contested;
  }

  /** Frees the connection for a reader. The watch goes on. */
  void disconnect() {
    link.close();
  }

  @Override
  public void close() {
    disconnect();
    watch.close();
  }
}
