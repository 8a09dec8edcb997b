package io.tidemark.pipelines;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.ExtractOptions;
import io.tidemark.transforms.incremental.Selection;
import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.RunReport;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** {@code tidemark extract}. */
final class ExtractCommand {
  private ExtractCommand() {}

  static ExitCode run(ExtractOptions options, Terminal terminal, ReportFile reportFile) {
    Instant started = Instant.now();
    RunResult record;
    List<TableReport> dropped;
    try (Progress progress = new Progress(terminal)) {
      record = new ExtractJob(Purpose.EXTRACT, options, progress).extract();
      dropped = progress.dropped();
    }
    if (record == null) {
      terminal.print(
          "The job is launched. Its workers will find the tables, read them and commit.");
      return ExitCode.DONE;
    }
    RunReport report = RunReport.of(record, started, dropped);
    print(report.tables(), terminal);
    reportFile.write(report);
    return record.succeeded() ? ExitCode.DONE : ExitCode.FAILED;
  }

  private static void print(List<TableReport> tables, Terminal terminal) {
    TextTable summary =
        new TextTable("TABLE", "RESULT", ">READ", ">STORED", ">SIZE", ">TIME", "WATERMARK");
    for (TableReport table : tables) {
      if (table.status() == TableReport.Status.COMMITTED) {
        summary.add(
            table.source(),
            table.status().toString(),
            Formats.count(table.rowsRead()),
            Formats.count(table.rowsStored()),
            Formats.bytes(table.bytes()),
            Formats.seconds(table.seconds()),
            requireNonNullElse(table.watermark(), "-"));
      } else {
        summary.add(table.source(), table.status().toString(), "-", "-", "-", "-", "-");
      }
    }
    terminal.print(summary.toString());
    for (TableReport table : tables) {
      remarks(table).forEach(remark -> terminal.print(table.source() + ": " + remark));
      if (table.status().isError()) {
        terminal.error(table.source() + ": " + table.message());
      }
    }
  }

  static List<String> remarks(TableReport table) {
    List<String> remarks = new ArrayList<>(table.schemaChanges());
    if (table.rowsStored() < table.rowsRead() && table.message().startsWith(Selection.EVERY_ROW)) {
      remarks.add("read " + table.message());
    }
    if (table.readLater() != null) {
      remarks.add("read at a later instant than the other tables. " + table.readLater());
    }
    if (table.rowsResumed() > 0) {
      remarks.add(
          "resumed "
              + Formats.count(table.rowsResumed(), "row")
              + " that an earlier attempt had read");
    }
    if (table.rowsDeleted() > 0) {
      remarks.add("removed " + Formats.count(table.rowsDeleted(), "deleted row"));
    }
    if (table.guardOnlyRows() > 0) {
      remarks.add(
          "the guard caught "
              + Formats.count(table.guardOnlyRows(), "row")
              + " that a filter on stamps would have missed");
    }
    if (table.infinities() > 0) {
      remarks.add(
          Formats.count(table.infinities(), "infinite value")
              + " stored as the start of year 1 or the end of year 9999");
    }
    if (table.roundedValues() > 0) {
      remarks.add(Formats.count(table.roundedValues(), "number") + " rounded");
    }
    if (table.invalidValues() > table.roundedValues()) {
      remarks.add(
          Formats.count(table.invalidValues() - table.roundedValues(), "invalid value")
              + " stored as NULL");
    }
    return remarks;
  }
}
