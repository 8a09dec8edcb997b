package io.tidemark.pipelines;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.OptionText;
import io.tidemark.options.ResetOptions;
import io.tidemark.options.RollbackOptions;
import io.tidemark.options.SnapshotOptions;
import io.tidemark.options.StoredTablesOptions;
import io.tidemark.options.WriteMode;
import io.tidemark.transforms.factory.Outputs;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.maintenance.Compaction;
import io.tidemark.transforms.maintenance.LatestRows;
import io.tidemark.transforms.maintenance.Rollback;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.run.Leftovers;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.schema.EpochTime;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.sink.TargetState;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;

/** The commands that write to stored tables and need no source. */
record MaintenanceCommands(Terminal terminal, ReportFile reportFile) {
  /** The JSON report. */
  record Report(String runId, boolean succeeded, List<TableReport> tables) {}

  ExitCode compact(StoredTablesOptions options) {
    Output output = Outputs.files(options);
    try {
      List<String> names = StoredTables.select(output, options, output.tableNames(), state -> true);
      return forEach(names, (name, runId) -> Compaction.run(output, name, runId));
    } finally {
      Leftovers.clear(output);
    }
  }

  ExitCode snapshot(SnapshotOptions options) {
    Output from = Outputs.files(options, options.getTo());
    Output to =
        Outputs.directory(
            OptionText.required("to", options.getTo(), "/data/latest"), from.stores());
    String asOf = OptionText.optional(options.getAsOf());
    Long micros = asOf == null ? null : EpochTime.parseMicros("asOf", asOf);
    if ((to.store().locate("") + "/").startsWith(from.store().locate("") + "/")) {
      throw new BadOptionException(
          "--to must lie outside --output, whose readers would see the rows twice.");
    }
    List<String> names =
        StoredTables.select(from, options, from.tableNames(), MaintenanceCommands::hasHistory);
    return forEach(names, (name, runId) -> LatestRows.write(from, name, to, micros, runId));
  }

  private static boolean hasHistory(TargetState state) {
    return state.sources().values().stream().anyMatch(source -> source.mode() == WriteMode.APPEND);
  }

  ExitCode rollback(RollbackOptions options) {
    Output output = Outputs.of(options, terminal::note);
    List<String> names = named(output, options);
    return forEach(names, (name, runId) -> Rollback.run(output, name, options.getToRun(), runId));
  }

  ExitCode reset(ResetOptions options) {
    Output output = Outputs.of(options, terminal::note);
    return forEach(named(output, options), (name, runId) -> output.target(name).reset(runId));
  }

  /** Requires --tables, so that a forgotten option cannot remove rows from every table. */
  private static List<String> named(Output output, StoredTablesOptions options) {
    OptionText.required("tables", options.getTables(), "orders");
    return StoredTables.select(
        output, options, output.targetNames(), state -> !state.sources().isEmpty());
  }

  /** Does the work on each table, given its name and a run id. A failure stops only its table. */
  private ExitCode forEach(List<String> names, BiFunction<String, String, List<TableReport>> work) {
    String runId = Run.newId();
    List<TableReport> reports = new ArrayList<>();
    for (String name : names) {
      try {
        for (TableReport report : work.apply(name, runId)) {
          reports.add(report);
          terminal.print(name + ": " + report.message() + details(report));
        }
      } catch (TidemarkException e) {
        reports.add(TableReport.failed(name, name, e.failure()));
        terminal.error(name + ": " + e.failure().message());
      }
    }
    boolean succeeded =
        reports.stream().allMatch(report -> report.status() == TableReport.Status.COMMITTED);
    reportFile.write(new Report(runId, succeeded, reports));
    return succeeded ? ExitCode.DONE : ExitCode.FAILED;
  }

  private static String details(TableReport report) {
    String time = Formats.seconds(report.seconds());
    long deleted = report.rowsDeleted();
    String size = Formats.bytes(report.bytes() + report.bytesRewritten());
    return (report.rowsStored() > 0 ? ", " + Formats.count(report.rowsStored(), "row") : "")
        + (deleted > 0 ? ", without " + Formats.count(deleted, "old version") : "")
        + (report.seconds() == 0 ? "" : " (" + size + ", " + time + ")");
  }
}
