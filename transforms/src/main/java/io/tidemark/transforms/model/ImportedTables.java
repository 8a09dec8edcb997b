package io.tidemark.transforms.model;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.BigQuerySettings;
import io.tidemark.options.WriteMode;
import io.tidemark.options.model.Model;
import io.tidemark.options.model.Step;
import io.tidemark.transforms.beam.NestedRun;
import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.pushdown.MemoryTable;
import io.tidemark.transforms.pushdown.PushdownEngine;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.EpochTime;
import io.tidemark.transforms.schema.LatestVersion;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.sink.TargetState;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Turns what an import has committed into memory tables that hold each table's current rows. */
final class ImportedTables {
  private static final String STORED = "_tidemark_stored";
  private static final String KEYS = "_tidemark_keys";

  private final ModelRun model;
  private final Workspace workspace;
  private final Step step;
  private final Run run;

  /** The latest plan and report of each table in any pass, by label. */
  private final Map<String, TablePlan> planned = new LinkedHashMap<>();

  private final Map<String, TableReport> reports = new HashMap<>();

  ImportedTables(ModelRun model, Workspace workspace, Step step, Run run) {
    this.model = model;
    this.workspace = workspace;
    this.step = step;
    this.run = run;
  }

  /**
   * Returns the names of a target's memory table: its step's or, unless another step claims them,
   * its own and that of its only table.
   */
  static Set<String> namesOf(Model model, Step step, Collection<TablePlan> all, String target) {
    if (step.memoryTable() != null) {
      return Set.of(step.memoryTable());
    }
    List<String> tables =
        all.stream()
            .map(TablePlan::spec)
            .filter(spec -> spec.target().equals(target))
            .map(spec -> spec.table().name())
            .toList();
    boolean isOnly =
        tables.size() == 1
            && all.stream()
                    .filter(table -> table.spec().table().name().equals(tables.get(0)))
                    .count()
                == 1;
    return Stream.of(target, isOnly ? tables.get(0) : target)
        .map(name -> name.toLowerCase(Locale.ROOT))
        .filter(
            name ->
                model.steps().stream()
                    .noneMatch(
                        other ->
                            other.work() instanceof Step.Import
                                && name.equals(other.memoryTable())))
        .collect(Collectors.toSet());
  }

  /** Whether a later step reads a table of which only the source can say which rows are current. */
  static boolean mayNeedSource(Model model, Step step, RunPlan plan) {
    return plan.tables().stream()
        .filter(table -> table.spec().mode() == WriteMode.APPEND || lacksOrKeepsRows(table))
        .flatMap(table -> namesOf(model, step, plan.tables(), table.spec().target()).stream())
        .anyMatch(name -> model.isReadAfter(step, name));
  }

  private static boolean lacksOrKeepsRows(TablePlan table) {
    return table.selection().next().notBefore() != null
        || table.storing().retention().deletedRows();
  }

  /**
   * Takes in the targets that a pass has completed, while its snapshot is still held. In the record
   * that it returns, a table is also contested if it could not be read again from that snapshot.
   */
  RunResult add(NestedRun.Finished pass) {
    RunPlan plan = pass.plan();
    RunResult record = pass.record();
    plan.tables().forEach(table -> planned.put(table.label(), table));
    record.tables().forEach(report -> reports.put(report.source(), report));
    for (String target : plan.targets().keySet()) {
      try {
        addTarget(target, plan);
      } catch (TidemarkException e) {
        if (e.failure().kind() != Failure.Kind.CONTESTED) {
          throw e;
        }
        record =
            record.contesting(
                reports.values().stream().filter(report -> report.target().equals(target)).toList(),
                new Failure(
                    Failure.Kind.CONTESTED,
                    e.failure().message()
                        + " Its changes are stored, but the later steps lack its current rows."));
      }
    }
    return record;
  }

  private void addTarget(String target, RunPlan plan) {
    boolean committed =
        reports.values().stream()
            .filter(report -> report.target().equals(target))
            .allMatch(report -> report.status() == TableReport.Status.COMMITTED);
    for (String name : namesOf(model.model(), step, planned.values(), target)) {
      workspace.noteImport(name, run.output().target(target).location());
      if (committed && model.model().isReadAfter(step, name)) {
        add(name, target, plan);
      }
    }
  }

  private void add(String name, String targetName, RunPlan plan) {
    Target target = run.output().target(targetName);
    TargetState state = target.state();
    BigQuerySettings dataset = run.settings().bigQuery();
    MemoryTable.Files files = filesOf(target, state);
    MemoryTable stored =
        dataset == null
            ? files
            : new MemoryTable.InEngine(Step.Engine.in(dataset), targetName, files.columns());
    List<TablePlan> tables =
        planned.values().stream()
            .filter(table -> table.spec().target().equals(targetName))
            .toList();
    TableSpec spec = tables.get(0).spec();
    TableSchema schema = requireNonNull(state.schema());
    // A history keeps the columns that its source has dropped.
    List<Column> shown =
        schema.columns().stream()
            .filter(
                column ->
                    column.equals(Column.SOURCE_TABLE)
                        || tables.stream()
                            .anyMatch(table -> table.spec().columns().containsKey(column.source())))
            .toList();
    List<Column> key = schema.forSources(spec.storedKey());
    boolean firstRun =
        state.entry() == 1 && tables.stream().allMatch(table -> table.selection().filter() == null);

    boolean lacksOrKeepsRows = tables.stream().anyMatch(ImportedTables::lacksOrKeepsRows);
    if (firstRun
        || (!lacksOrKeepsRows
            && tables.stream().allMatch(table -> table.spec().mode() != WriteMode.APPEND))
        || (spec.isCounted() && spec.mode() != WriteMode.APPEND)
        || (spec.isCounted() && key.isEmpty())) {
      workspace.put(name, stored.withColumns(shown), step.cached());
    } else if (!spec.isCounted()
        && (lacksOrKeepsRows
            || schema.namesSources()
            || (spec.cursor() != null
                && (key.isEmpty() || run.settings().extensions().transform() != null)))) {
      // The history cannot say which of its rows are current, so the source must.
      workspace.put(name, fromSource(plan, tables, new TableSchema(shown)), step.cached());
    } else {
      PushdownEngine engine = workspace.engineOf(stored);
      engine.push(STORED, stored, false);
      engine.query(name, current(engine, plan, tables, schema, shown));
      List.of(STORED, KEYS).forEach(engine::cleanup);
      workspace.putResident(name, engine);
    }
  }

  /**
   * Returns the query for the last full copy, or for the latest version of each key that the source
   * still has.
   */
  private String current(
      PushdownEngine engine,
      RunPlan plan,
      List<TablePlan> tables,
      TableSchema schema,
      List<Column> shown) {
    TableQueries sql = engine.queries(STORED);
    BiFunction<String, List<Column>, List<String>> of =
        (alias, columns) ->
            columns.stream().map(column -> alias + "." + sql.quote(column.name())).toList();
    TableSpec spec = tables.get(0).spec();
    String version = "t." + sql.quote(Column.EXTRACTED_AT.name());
    String select =
        "SELECT %s FROM %s t WHERE ".formatted(String.join(", ", of.apply("t", shown)), STORED);
    if (spec.cursor() == null && !spec.isCounted()) {
      return select
          + "%s = CAST('%s' AS %s)"
              .formatted(
                  version, EpochTime.instant(tables.get(0).extractedAt()), sql.instantType());
    }
    List<Column> key = schema.forSources(spec.storedKey());
    String stillThere = "TRUE";
    if (!spec.isCounted()) {
      // A history does not record deletes.
      engine.push(KEYS, fromSource(plan, tables, schema.only(spec.storedKey())), false);
      stillThere =
          "EXISTS (SELECT 1 FROM %s k WHERE %s = %s)"
              .formatted(KEYS, sql.combined(of.apply("k", key)), sql.combined(of.apply("t", key)));
    }
    return select
        + stillThere
        + " QUALIFY "
        + LatestVersion.isLatest(List.of(sql.combined(of.apply("t", key))), version);
  }

  private MemoryTable fromSource(RunPlan plan, List<TablePlan> tables, TableSchema schema) {
    if (!plan.tables().containsAll(tables)) {
      throw new TidemarkException(
          new Failure(
              Failure.Kind.CONTESTED,
              "The tables that feed its target were read in different passes."));
    }
    Target copy =
        NestedRun.copy(
            run, plan, tables, schema, model.context().folder() + "/" + UUID.randomUUID());
    return filesOf(copy, copy.state());
  }

  private static MemoryTable.Files filesOf(Target target, TargetState state) {
    return new MemoryTable.Files(
        state.requireIntact(target.location()).locationsIn(target.location()),
        requireNonNull(state.schema()).columns());
  }
}
