package io.tidemark.pipelines;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.ExtractOptions;
import io.tidemark.options.WriteMode;
import io.tidemark.transforms.factory.RunFactory;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.incremental.ChangeDetection;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.run.Attempts;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.RunListener;
import io.tidemark.transforms.run.plan.RangePlanner;
import io.tidemark.transforms.run.plan.ResolvedRun;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.Output;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** {@code tidemark plan}: resolves and cuts as a run would, and writes nothing to the output. */
final class PlanCommand {
  private static final int SHOWN_RANGES = 12;

  /** The JSON report. */
  record Report(List<PlannedTable> tables, List<TableReport> refused) {}

  record PlannedTable(
      String source,
      String location,
      WriteMode writeMode,
      List<String> key,
      @Nullable String lastUpdatedColumn,
      String reads,
      String changes,
      String cost,
      List<String> schemaChanges,
      List<PlannedColumn> columns,
      long estimatedRows,
      @Nullable Long maxDeletes,
      @Nullable Long mergeBytesBilled,
      List<PlannedRange> ranges) {}

  record PlannedColumn(
      String source, String sourceType, String name, ColumnType type, boolean mayWiden) {}

  record PlannedRange(
      Range.Kind cut,
      @Nullable String bounds,
      boolean alreadyRead,
      long estimatedRows,
      String sql) {}

  private PlanCommand() {}

  static ExitCode run(ExtractOptions options, Terminal terminal, ReportFile reportFile) {
    Report report =
        plan(RunFactory.run(Purpose.PLAN, options, Runners.launchOf(options)), plan -> {});
    report.tables().forEach(table -> terminal.print(text(table)));
    report.refused().forEach(table -> terminal.error(table.source() + ": " + table.message()));
    reportFile.write(report);
    return report.refused().isEmpty() ? ExitCode.DONE : ExitCode.FAILED;
  }

  static Report plan(Run run, Consumer<RunPlan> onResolved) {
    try (Attempts attempts = new Attempts(run, RunListener.NONE)) {
      return ResolvedRun.retrying(
          attempts,
          RunListener.NONE,
          resolved -> {
            onResolved.accept(resolved.plan());
            return plan(resolved);
          });
    }
  }

  private static Report plan(ResolvedRun resolved) {
    Run run = resolved.run();
    RangePlanner planner = new RangePlanner(run);
    RunPlan plan = planner.split(resolved.plan(), false);
    List<PlannedTable> tables = new ArrayList<>();
    List<TableReport> refused = new ArrayList<>(plan.refused());
    plan.rangesByTable()
        .forEach(
            (index, ranges) -> {
              TablePlan table = plan.tables().get(index);
              Failure failure = ranges.get(0).failure();
              if (failure != null) {
                refused.add(TableReport.failed(table.label(), table.spec().target(), failure));
              } else {
                tables.add(
                    describe(
                        table,
                        plan.targetOf(table),
                        run.output(),
                        ranges.stream()
                            .map(
                                range ->
                                    new PlannedRange(
                                        range.kind(),
                                        range.bounds(),
                                        range.kept() != null,
                                        range.rows(),
                                        planner.describe(plan, range)))
                            .toList()));
              }
            });
    return new Report(tables, refused);
  }

  private static PlannedTable describe(
      TablePlan table, TargetPlan target, Output output, List<PlannedRange> ranges) {
    TableSpec spec = table.spec();
    List<PlannedColumn> columns =
        target.drift().schema().columns().stream()
            .map(
                column ->
                    (column.source() != null && spec.columns().containsKey(column.source()))
                        ? new PlannedColumn(
                            column.source(),
                            spec.table().column(column.source()).typeNames().get(0),
                            column.name(),
                            column.type(),
                            spec.provisional().contains(column.source()))
                        : new PlannedColumn("", "", column.name(), column.type(), false))
            .toList();
    return new PlannedTable(
        table.label(),
        output.target(target.name()).location(),
        spec.mode(),
        spec.key(),
        spec.cursor() == null ? null : spec.cursor().column(),
        table.selection().reason(),
        table.selection().detection().description(),
        cost(table),
        Stream.concat(target.drift().changes().stream(), table.storing().schemaChanges().stream())
            .toList(),
        columns,
        ranges.stream().mapToLong(PlannedRange::estimatedRows).sum(),
        table.storing().deleteLimit() == null ? null : table.storing().deleteLimit().allowed(),
        output.target(target.name()).reader().bytesBilledByMerge(table),
        ranges);
  }

  private static String cost(TablePlan table) {
    ChangeDetection detection = table.selection().detection();
    boolean checksKeys =
        table.spec().merges()
            && table.storing().detectsDeletes()
            && detection != ChangeDetection.COMPARISON;
    return detection.cost() + (checksKeys ? "; finding deletes takes one or two more scans" : "");
  }

  private static String text(PlannedTable table) {
    List<String> lines = new ArrayList<>();
    lines.add("write mode    " + table.writeMode());
    lines.add("key           " + (table.key().isEmpty() ? "none" : String.join(", ", table.key())));
    lines.add("last updated  " + requireNonNullElse(table.lastUpdatedColumn(), "none"));
    lines.add("changes       " + table.changes());
    lines.add("cost          " + table.cost());
    lines.add("reads         " + table.reads());
    table.schemaChanges().forEach(change -> lines.add("schema        " + change));
    lines.add(
        "estimate      "
            + Formats.count(table.estimatedRows(), "row")
            + " in "
            + Formats.count(table.ranges().size(), "range")
            + splitBy(table.ranges()));
    if (table.maxDeletes() != null) {
      lines.add(
          "limit         fails if it would remove more than "
              + Formats.count(table.maxDeletes(), "stored row"));
    }
    if (table.mergeBytesBilled() != null) {
      lines.add(
          "merge         would bill up to "
              + Formats.bytes(table.mergeBytesBilled())
              + ", and finding the changes up to as much again");
    }
    long kept = table.ranges().stream().filter(PlannedRange::alreadyRead).count();
    if (kept > 0) {
      lines.add(
          "resumes       " + Formats.count(kept, "range") + " that an earlier attempt finished");
    }
    TextTable columns = new TextTable("COLUMN", "TYPE", "STORED AS", "TYPE");
    table
        .columns()
        .forEach(
            column ->
                columns.add(
                    column.source(),
                    column.sourceType(),
                    column.name(),
                    column.type() + (column.mayWiden() ? ", or wider if its values need it" : "")));
    lines.add("\n" + columns);
    if (table.ranges().size() > 1) {
      TextTable ranges = new TextTable(">ROWS", "RANGE");
      table.ranges().stream()
          .limit(SHOWN_RANGES)
          .forEach(
              range ->
                  ranges.add(
                      Formats.count(range.estimatedRows()),
                      requireNonNullElse(range.bounds(), "a whole partition")));
      lines.add(
          "\n"
              + ranges
              + (table.ranges().size() > SHOWN_RANGES ? "\n... --report lists all of them" : ""));
    }
    lines.add("\n" + table.ranges().get(0).sql());
    return table.source()
        + " -> "
        + table.location()
        + "\n"
        + String.join("\n", lines).indent(2).replaceAll("(?m) +$", "");
  }

  private static String splitBy(List<PlannedRange> ranges) {
    if (ranges.stream().anyMatch(range -> range.cut() == Range.Kind.PAGES)) {
      return " of pages (ctid)";
    }
    return ranges.stream().anyMatch(range -> range.cut() == Range.Kind.KEYS) ? " of keys" : "";
  }
}
