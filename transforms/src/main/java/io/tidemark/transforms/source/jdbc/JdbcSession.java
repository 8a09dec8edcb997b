package io.tidemark.transforms.source.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.tidemark.options.ExtractSettings;
import io.tidemark.options.QuerySettings;
import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.change.OpenTransactions;
import io.tidemark.transforms.change.Snapshot;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.EpochTime;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.schema.Stamp;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.source.SourceSession;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The connection that finds a run's tables. It is closed before they are read. */
final class JdbcSession implements SourceSession {
  private final Database database;
  private final JdbcDialect dialect;
  private final ExtractSettings settings;
  private final SqlJudge judge = new StandardSqlJudge();

  JdbcSession(Database database, JdbcSource source) {
    this.database = database;
    this.dialect = source.dialect();
    this.settings = source.settings();
  }

  @Override
  public Discovery discover() {
    JdbcCatalog catalog = new JdbcCatalog(database, dialect);
    QuerySettings query = settings.tables().query();
    if (query != null) {
      return new Discovery(
          List.of(
              new UserQuery("query", query.text(), dialect)
                  .describe(
                      settings,
                      catalog,
                      judge,
                      name ->
                          catalog.names().find(name).map(entry -> catalog.describe(entry, true)))),
          Map.of());
    }
    List<SourceTable> tables = new ArrayList<>();
    Map<String, Failure> problems = new HashMap<>();
    catalog
        .names()
        .select(settings.tables())
        .named()
        .forEach(
            (entry, named) -> {
              try {
                tables.add(
                    catalog.withExtraColumns(
                        catalog.describe(entry, named), settings.tables(), dialect, judge));
              } catch (TidemarkException e) {
                if (e.failure().kind() != Failure.Kind.PERMANENT) {
                  throw e;
                }
                tables.add(JdbcCatalog.unreadable(entry));
                problems.put(entry.label(), e.failure());
              }
            });
    if (problems.size() == tables.size()) {
      throw new TidemarkException(
          tables.get(0).label()
              + ": "
              + requireNonNull(problems.get(tables.get(0).label())).message());
    }
    return new Discovery(tables, problems);
  }

  @Override
  public void check(TableSpec spec) {
    UserCondition condition = UserCondition.of(settings.tables(), dialect);
    if (condition == null) {
      return;
    }
    try {
      database.query(
          "SELECT 1"
              + new TableSql(dialect, spec, settings.tables())
                  .from(spec.table().parts().get(0), "", "1 = 0"),
          row -> 1);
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
        && dialect.openTransactions(database) != null;
  }

  @Override
  public Map<String, Long> newestStamps(List<TableSpec> specs) {
    long clock = EpochTime.micros(dialect.clock(database));
    Map<String, Long> newest = new HashMap<>();
    for (TableSpec spec : specs) {
      Stamp stamp = requireNonNull(spec.stamp());
      JdbcDialect.Getter getter =
          JdbcReader.getter(dialect, spec.table().column(stamp.column()), stamp.readAs());
      Optional<Object> largest =
          database.queryOne(
              new TableSql(dialect, spec, settings.tables())
                  .newestStamp(spec.table().parts().get(0), clock, stamp.readAs()),
              row -> Optional.ofNullable(getter.get(row, 1)));
      if (largest.isPresent()
          && JavaValues.toStored(largest.get(), stamp.readAs()) instanceof Number value) {
        newest.put(spec.table().label(), value.longValue());
      }
    }
    database.endTransaction();
    return newest;
  }

  @Override
  public OpenTransactions openTransactions() {
    OpenTransactions open = dialect.openTransactions(database);
    if (open == null) {
      throw new TidemarkException(
          new Failure(
              Failure.Kind.PASSING, "The server's open transactions can no longer be seen."));
    }
    return open;
  }

  @Override
  public Snapshot takeSnapshot() {
    // Stamps belong to one server, so another address means reading again.
    Snapshot snapshot =
        new Snapshot(
            null,
            EpochTime.micros(dialect.clock(database)),
            UUID.nameUUIDFromBytes(settings.connection().url().getBytes(UTF_8)).toString(),
            null,
            0,
            0);
    close();
    return snapshot;
  }

  @Override
  public void close() {
    database.close();
  }
}
