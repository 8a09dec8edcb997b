package io.tidemark.transforms.source.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.change.OpenTransactions;
import io.tidemark.transforms.change.Snapshot;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.EpochTime;
import io.tidemark.transforms.schema.Stamp;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.source.SourceSession;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The connection that finds a run's tables. It is closed before they are read. */
final class JdbcSession implements SourceSession {
  private final Link link;
  private final JdbcDialect dialect;
  private final ServerFacts server;
  private final ExtractSettings settings;
  private final SqlJudge judge = new StandardSqlJudge();
  private final JdbcCatalog catalog;

  /** Connects. */
  JdbcSession(JdbcSource source, String runId) {
    this.link = new Link(() -> source.open(runId));
    this.dialect = source.dialect();
    this.server = dialect.server();
    this.settings = source.settings();
    try {
      this.catalog = new JdbcCatalog(link, dialect, settings, judge);
    } catch (RuntimeException e) {
      link.close();
      throw e;
    }
  }

  @Override
  public Discovery discover() {
    return catalog.discover();
  }

  @Override
  public void check(TableSpec spec) {
    catalog.requireReadable(spec);
    UserCondition condition = UserCondition.of(settings.tables(), dialect);
    if (condition == null) {
      return;
    }
    try {
      link.ask(
          database ->
              database.query(
                  "SELECT 1"
                      + new TableSql(dialect, spec, settings.tables())
                          .from(spec.table().parts().get(0), "", "1 = 0"),
                  row -> 1));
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
  public Map<String, Long> newestStamps(List<TableSpec> specs) {
    long clock = EpochTime.micros(link.ask(server::clock));
    Map<String, Long> newest = new HashMap<>();
    for (TableSpec spec : specs) {
      Stamp stamp = requireNonNull(spec.stamp());
      JdbcDialect.Getter getter =
          JdbcReader.getter(dialect, spec.table().column(stamp.column()), stamp.readAs());
      Optional<Object> largest =
          link.ask(
              database ->
                  database.queryOne(
                      new TableSql(dialect, spec, settings.tables())
                          .newestStamp(spec.table().parts().get(0), clock, stamp.readAs()),
                      row -> Optional.ofNullable(getter.get(row, 1))));
      if (largest.isPresent()
          && JavaValues.toStored(largest.get(), stamp.readAs()) instanceof Number value) {
        newest.put(spec.table().label(), value.longValue());
      }
    }
    return newest;
  }

  @Override
  public OpenTransactions openTransactions() {
    OpenTransactions open = link.ask(server::openTransactions);
    if (open == null) {
      throw new TidemarkException(
          new Failure(
              Failure.Kind.PASSING, "The server's open transactions can no longer be seen."));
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
    // Stamps belong to one server, so another address means reading again.
    Snapshot snapshot =
        new Snapshot(
            null,
            EpochTime.micros(link.ask(server::clock)),
            UUID.nameUUIDFromBytes(settings.connection().url().getBytes(UTF_8)).toString(),
            link.ask(server::started),
            0,
            0);
    close();
    return snapshot;
  }

  @Override
  public void close() {
    link.close();
  }
}
