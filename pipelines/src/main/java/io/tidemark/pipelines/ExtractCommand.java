package io.tidemark.pipelines;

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
    RunResult result;
    List<TableReport> dropped;
    try (Progress progress = new Progress(terminal, Rounds.isAskedFor(options))) {
      result = new ExtractJob(Purpose.EXTRACT, options, progress).extract();
      dropped = progress.dropped();
    }
    if (result == null) {
      terminal.print(
          "The job is launched. Its workers will find the tables, read them and commit.");
      return ExitCode.DONE;
    }
    RunReport report = RunReport.of(result, started, dropped);
    if (Rounds.isAskedFor(options)) {
      Rounds.print(report.tables(), terminal);
    } else {
      print(report.tables(), terminal);
    }
    reportFile.write(report);
    return result.succeeded() ? ExitCode.DONE : ExitCode.FAILED;
  }

  private static void print(List<TableReport> tables, Terminal terminal) {
    TextTable summary =
        new TextTable("TABLE", "RESULT", ">READ", ">STORED", ">SIZE", ">TIME", "WATERMARK");
    for (TableReport table : tables) {
      if (table.status() == TableReport.Status.COMMITTED) {
        summary.add(
            table.source(),
            table.status(),
            Formats.count(table.rowsRead()),
            Formats.count(table.rowsStored()),
            Formats.bytes(table.bytes()),
            Formats.seconds(table.seconds()),
            table.watermark());
      } else {
        summary.add(table.source(), table.status(), "-", "-", "-", "-", "-");
      }
    }
    terminal.print(summary.toString());
    for (TableReport table : tables) {
      remarks(table).forEach(remark -> terminal.print(table.source() + ": " + remark));
      if (table.status().isError()) {
        terminal.tableError(table);
      }
    }
  }

  /** Returns a line for each unusual thing that happened to a table. */
  static List<String> remarks(TableReport table) {
    List<String> remarks = new ArrayList<>(table.schemaChanges());
    if (table.rowsStored() < table.rowsRead() && table.message().startsWith(Selection.EVERY_ROW)) {
      remarks.add("read " + table.message());
    }
    if (table.readLater() != null) {
      remarks.add("read at a later instant than the other tables. " + table.readLater());
    }
    addCount(remarks, table.rowsResumed(), "row", "resumed %s that an earlier attempt had read");
    addCount(remarks, table.rowsDeleted(), "deleted row", "removed %s");
    String guardCaught =
        "the guard caught %s that a filter on last-updated values would have missed";
    addCount(remarks, table.guardOnlyRows(), "row", guardCaught);
    String clamped = "%s stored as the start of year 1 or the end of year 9999";
    addCount(remarks, table.infinities(), "infinite value", clamped);
    addCount(remarks, table.roundedValues(), "number", "%s rounded");
    long nulled = table.invalidValues() - table.roundedValues();
    addCount(remarks, nulled, "invalid value", "%s stored as NULL");
    return remarks;
  }

  private static void addCount(List<String> remarks, long count, String noun, String sentence) {
    if (count > 0) {
      remarks.add(sentence.formatted(Formats.count(count, noun)));
    }
  }
}
