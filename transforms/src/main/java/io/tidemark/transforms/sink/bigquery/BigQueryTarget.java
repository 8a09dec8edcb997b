package io.tidemark.transforms.sink.bigquery;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.api.services.bigquery.model.Table;
import com.google.api.services.bigquery.model.TableFieldSchema;
import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.parquet.RowFile;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.CommitConflictException;
import io.tidemark.transforms.sink.NumberedFolders;
import io.tidemark.transforms.sink.PastRun;
import io.tidemark.transforms.sink.PendingCommit;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.sink.TargetState;
import io.tidemark.transforms.sink.TargetWriter;
import io.tidemark.transforms.sink.bigquery.client.BigQueryApi;
import io.tidemark.transforms.sink.bigquery.client.BigQueryQueries;
import io.tidemark.transforms.sink.bigquery.client.BigQuerySchema;
import io.tidemark.transforms.sink.bigquery.client.BigQuerySql;
import io.tidemark.transforms.sink.bigquery.client.DatasetClient;
import io.tidemark.transforms.sink.bigquery.client.StagingTables;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.math.BigInteger;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A BigQuery table. LoadedTable jobs fill staging tables, and one transaction changes its rows and
 * its state.
 */
final class BigQueryTarget implements Target {
  private static final Retry WHILE_OTHERS_ALTER = Retry.doubling(5, Duration.ofMillis(250));

  private final DatasetClient dataset;
  private final BigQueryApi api;
  private final Stores stores;
  private final NumberedFolders stagings;
  private final String name;
  private final CommitLog log;
  private final TableDefinition definition;

  BigQueryTarget(DatasetClient dataset, Stores stores, Store store, String name) {
    this.dataset = dataset;
    this.api = dataset.api();
    this.stores = stores;
    this.stagings = new NumberedFolders(store, "staging/" + name);
    this.name = name;
    this.log = new CommitLog(dataset, name);
    this.definition = new TableDefinition(dataset, name);
  }

  @Override
  public String location() {
    return api.settings + "." + name;
  }

  @Override
  public TargetState state() {
    while (true) {
      Commit last = log.last();
      if (last == null) {
        return TargetState.empty(0);
      }
      Table table = api.table(name);
      boolean published = !TableDefinition.isPending(table, last);
      List<TargetState.Loss> missing =
          Stream.ofNullable(published ? loss(table, last) : null)
              .flatMap(
                  what ->
                      last.sources().keySet().stream()
                          .map(source -> new TargetState.Loss(source, what)))
              .toList();
      // A commit in between would explain a difference.
      if (missing.isEmpty() || last.equals(log.last())) {
        return new TargetState(
            last.entry(), published, last.schema(), List.of(), last.sources(), missing, List.of());
      }
    }
  }

  /** Names what the table has lost since a commit, or returns null. */
  private static @Nullable String loss(@Nullable Table table, Commit last) {
    if (table == null || table.getCreationTime() != last.tableCreated()) {
      return "the table itself, which was " + (table == null ? "deleted" : "replaced");
    }
    Map<String, TableFieldSchema> fields = BigQuerySchema.byName(table);
    return last.schema().columns().stream()
        .filter(column -> !BigQuerySchema.holds(fields.get(column.name()), column.type()))
        .map(column -> "the column " + column.name())
        .findFirst()
        .orElse(null);
  }

  @Override
  public void prepareToWrite() {
    settled(log.last());
  }

  /** Returns the table, if it exists, once it has the columns of a commit. */
  private @Nullable Table settled(@Nullable Commit commit) {
    Table table = api.table(name);
    return (commit == null || table == null) ? table : definition.finish(table, commit);
  }

  @Override
  public void check(TargetPlan plan, TargetState state, List<TableSpec> specs) {
    Table table = api.table(name);
    if (table != null && !"TABLE".equals(table.getType())) {
      throw new TidemarkException(
          "%s is not a table but a %s. Choose another name with --targetNames."
              .formatted(location(), table.getType().toLowerCase(Locale.ROOT)));
    }
    if (table != null && state.entry() == 0) {
      requireAdoptable(table, plan.drift().schema());
    }
    if (layout(specs, plan.drift(), table, null, state.sources().keySet()).partitionColumn() != null
        && table == null
        && api.partitionsExpire()) {
      throw new TidemarkException(
          "New partitions in %s expire by default, so older rows would vanish as they arrive. Remove that default, or create the empty table yourself."
              .formatted(api.settings));
    }
  }

  /** An empty table may have been made for us, with its access rules. */
  private void requireAdoptable(Table table, TableSchema schema) {
    if ((requireNonNullElse(table.getNumRows(), BigInteger.ZERO).signum() > 0
            || table.getStreamingBuffer() != null)
        && log.last() == null) {
      throw new TidemarkException(
          "%s holds rows that Tidemark did not write. Empty it, or choose another --output or --targetNames."
              .formatted(location()));
    }
    boolean ours =
        table.getLabels() != null && table.getLabels().containsKey(TableDefinition.LABEL);
    Map<String, TableFieldSchema> fields = BigQuerySchema.byName(table);
    for (Column column : schema.columns()) {
      if (!ours
          && fields.containsKey(column.name())
          && !BigQuerySchema.holds(fields.get(column.name()), column.type())) {
        throw new TidemarkException(
            "%s exists, and its column %s is not a plain %s%s. Change or drop that column."
                .formatted(
                    location(),
                    column.name(),
                    BigQuerySchema.typeName(column.type()),
                    column.type().list() ? " array" : ""));
      }
    }
  }

  private Layout layout(
      List<TableSpec> specs,
      Drift drift,
      @Nullable Table table,
      @Nullable Commit last,
      Set<String> storedSources) {
    boolean whole =
        specs.stream().map(spec -> spec.table().label()).toList().containsAll(storedSources);
    return Layout.of(
        api.settings, specs, drift, table, last == null ? List.of() : last.clustering(), whole);
  }

  @Override
  public @Nullable Long bytesBilledByMerge(TablePlan table) {
    // A MERGE bills every column of what it may change, so at most what reading the table does.
    return (!table.spec().merges() || table.storing().replaces() || api.table(name) == null)
        ? null
        : Long.valueOf(dataset.executor().dryRun("SELECT * FROM " + api.sql(name)));
  }

  @Override
  public String staging(long expected, String runId) {
    return stagings.folder(expected + 1, runId);
  }

  @Override
  public List<String> stagings(long expected) {
    // An interrupted load starts over: its files would have to be merged with the changes first.
    return List.of();
  }

  @Override
  public TargetWriter writer(
      String runId,
      TargetPlan plan,
      TargetState state,
      List<TableSpec> specs,
      StagingArea staging) {
    Table table = state.published() ? api.table(name) : settled(log.last());
    StoredRows stored =
        new StoredRows(
            api.sql(name),
            BigQuerySchema.byName(table),
            state.schema(),
            state.sources().keySet(),
            plan.drift());
    return new BigQueryWriter(
        dataset,
        stagingTables(runId),
        staging,
        stored,
        table,
        layout(specs, plan.drift(), table, null, state.sources().keySet()));
  }

  private @Nullable Commit requireLast(long expected) {
    Commit last = log.last();
    if (last != null && last.entry() > expected) {
      throw new CommitConflictException(name, requireNonNull(log.entry(expected + 1)).runId());
    } else if (expected != (last == null ? 0 : last.entry())) {
      throw new TidemarkException(
          "The state of %s was deleted while the run was at work.".formatted(location()));
    }
    return last;
  }

  private StagingTables stagingTables(String runId) {
    return new StagingTables(api, dataset.executor(), name, runId);
  }

  @Override
  public void commit(long expected, String runId, PendingCommit change) {
    StagedTables staged = (StagedTables) change.rows();
    try {
      WHILE_OTHERS_ALTER.on(
          Set.of(Failure.Kind.TRANSIENT),
          () -> transact(requireLast(expected), expected + 1, runId, change, staged),
          failure -> {});
    } catch (TidemarkException e) {
      // The reply may have been lost, or another try of this step may have got there first.
      CommitLog.Entry entry = log.entry(expected + 1);
      if (entry == null) {
        throw e;
      } else if (!entry.runId().equals(runId)) {
        throw new CommitConflictException(name, entry.runId());
      }
    }
    stagingTables(runId).delete(staged.tableNames());
    stagings.clearUpTo(expected + 1);
    try {
      Commit last = log.last();
      Table table = settled(last);
      if (last != null && table != null && last.runId().equals(runId)) {
        definition.restoreLayout(table, last);
      }
    } catch (TidemarkException e) {
      throw new TidemarkException(
          Failure.Kind.PERMANENT,
          "The run is committed, but its table is not altered yet; the next run does that. "
              + e.failure().message(),
          e);
    }
  }

  private Commit transact(
      @Nullable Commit last, long entry, String runId, PendingCommit change, StagedTables staged) {
    Set<String> storedSources =
        last == null
            ? Set.of()
            : last.sources().keySet().stream()
                .map(label -> change.renamedSources().getOrDefault(label, label))
                .collect(Collectors.toSet());
    Table found = settled(last);
    Layout layout = layout(staged.specs(), staged.drift(), found, last, storedSources);
    log.create();
    Table table = found != null ? found : definition.create(staged, layout);

    // A table that was made just now has the new schema, whatever its state says.
    StoredRows stored =
        new StoredRows(
            api.sql(name),
            BigQuerySchema.byName(table),
            (last == null || found == null) ? null : last.schema(),
            storedSources,
            staged.drift());
    Set<String> replaced =
        staged.steps().stream()
            .filter(step -> step.action() == StagedTables.Action.REPLACE)
            .map(StagedTables.Step::source)
            .collect(Collectors.toSet());
    Migration migration =
        new Migration(
            stored,
            entry,
            found != null && !replaced.containsAll(storedSources),
            table.getTimePartitioning() == null ? null : table.getTimePartitioning().getField(),
            column -> TableDefinition.describe(column, staged.specs()));
    if (!definition.prepare(
        table, migration, layout, last == null ? List.of() : last.primaryKey())) {
      throw new TidemarkException(
          new Failure(Failure.Kind.TRANSIENT, "Others keep altering %s.".formatted(location())));
    }

    Commit next =
        new Commit(
            entry,
            runId,
            table.getCreationTime(),
            change.schema(),
            change.sources(),
            layout.clustering(),
            layout.primaryKey(),
            migration.pending());
    try {
      // This line commits.
      log.commit(
          next,
          new DataStatements(api, name, migration, staged, replaced.containsAll(storedSources))
              .all(),
          change.reports());
    } catch (TidemarkException e) {
      throw new TidemarkException(Failure.Kind.PERMANENT, e.failure().message(), e);
    }
    return next;
  }

  @Override
  public Optional<Failure> conflict(long expected, String runId) {
    return Optional.ofNullable(log.entry(expected + 1))
        .map(CommitLog.Entry::runId)
        .filter(winner -> !winner.equals(runId))
        .map(winner -> new CommitConflictException(name, winner).failure());
  }

  @Override
  public List<TableReport> finishOwnCommit(long expected, String runId) {
    CommitLog.Entry entry = log.entry(expected + 1);
    if (entry == null || !entry.runId().equals(runId)) {
      return List.of();
    }
    prepareToWrite();
    return entry.tables();
  }

  @Override
  public void discard(long expected, String runId) {
    stagings.store().delete(staging(expected, runId));
    stagingTables(runId).deleteAll();
  }

  @Override
  public Earlier earlier(long entry) {
    throw new TidemarkException(
        "rollback works on folders, and BigQuery keeps its own past for two to seven days. In one transaction, restore the rows of both %s and %s%s from FOR SYSTEM_TIME AS OF the same time, so that data and watermark go back together. The manual's page on BigQuery has the script."
            .formatted(location(), CommitLog.STATE_PREFIX, name));
  }

  @Override
  public List<TableReport> reset(String runId) {
    Commit last = log.last();
    Table table = api.table(name);
    long before = Instant.now().toEpochMilli();
    // A table that has taken the name is someone else's. The state goes last, so that a repeat
    // finishes the work.
    boolean ours = last != null && table != null && table.getCreationTime() == last.tableCreated();
    if (ours) {
      api.delete(name);
    }
    log.delete();
    String message =
        ours
            ? "reset: deleted. Within the dataset's time travel window, bq cp restores its rows from %s@%s"
                .formatted(name, before)
            : "reset: no rows were stored";
    return (last == null ? Set.of(name) : last.sources().keySet())
        .stream()
            .map(
                source ->
                    TableReport.of(source, name, TableReport.Status.COMMITTED, message, 0, 0, null))
            .toList();
  }

  @Override
  public void recordFailure(String runId, List<TableReport> failed) {
    // Its state is what makes status list a target.
    log.create();
    log.recordFailure(runId, failed);
  }

  @Override
  public List<PastRun> history(int limit) {
    return log.history(limit);
  }

  @Override
  public Map<String, Size> sizes(TargetState state) {
    Table table = api.table(name);
    if (table == null || state.sources().isEmpty() || !state.losses().isEmpty()) {
      return Map.of();
    }
    long rows = table.getNumRows().longValue();
    if (state.sources().size() == 1) {
      return Map.of(
          state.sources().keySet().iterator().next(), new Size(rows, table.getNumBytes()));
    }
    return dataset
        .executor()
        .query(
            "status",
            "SELECT %s, COUNT(*) FROM %s t GROUP BY 1"
                .formatted(BigQuerySql.of("t", Column.SOURCE_TABLE), api.sql(name)))
        .stream()
        .collect(
            Collectors.toMap(
                row -> String.valueOf(row[0]),
                row -> {
                  long its = (Long) requireNonNull(row[1]);
                  return new Size(
                      its, Math.round((double) table.getNumBytes() * its / Math.max(1, rows)));
                }));
  }

  @Override
  public Visible visibleRows(TargetState state, String source, Drift drift, StagingArea scratch) {
    StoredRows stored =
        new StoredRows(
            api.sql(name),
            BigQuerySchema.byName(api.table(name)),
            state.schema(),
            state.sources().keySet(),
            drift);
    DataFile named = DataFile.named(source, 0, 0);
    AtomicLong rows = new AtomicLong();
    long bytes =
        RowFile.write(
            scratch.store(),
            scratch.path(named),
            drift.schema(),
            sink -> {
              if (stored.hasRowsOf(source)) {
                dataset
                    .executor()
                    .scan(
                        "verify",
                        "SELECT * FROM " + stored.of(source),
                        sink.andThen(row -> rows.incrementAndGet()));
              }
            });
    return new Visible(
        FileRows.of(
            List.of(named.holding(rows.get(), bytes, null)), scratch::locate, drift.schema()),
        1);
  }

  @Override
  public TableQueries queries() {
    Table table = api.table(name);
    if (table == null) {
      throw new TidemarkException("%s does not exist.".formatted(location()));
    }
    return new BigQueryQueries(
        dataset,
        api.sql(name),
        BigQuerySchema.in(table).stream()
            .map(field -> new TableQueries.Field(field.getName(), BigQuerySchema.typeOf(field)))
            .toList(),
        table);
  }
}
