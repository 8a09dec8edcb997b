package io.tidemark.pipelines;

import io.tidemark.options.ExtractOptions;
import io.tidemark.transforms.maintenance.Verdict;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.run.Purpose;
import java.util.ArrayList;
import java.util.List;

/** {@code tidemark verify}. */
final class VerifyCommand {
  /** The JSON report. */
  record Report(boolean succeeded, List<Verdict> tables, List<TableReport> failed) {}

  private VerifyCommand() {}

  static ExitCode run(ExtractOptions options, Terminal terminal, ReportFile reportFile) {
    List<TableReport> failed = new ArrayList<>();
    List<Verdict> verdicts;
    try (Progress progress = new Progress(terminal)) {
      verdicts = new ExtractJob(Purpose.VERIFY, options, progress).verify(failed::add);
    }
    TextTable summary =
        new TextTable("TABLE", "RESULT", ">ROWS", ">WRONG", ">CHANGED SINCE", ">DELETED AT SOURCE");
    for (Verdict verdict : verdicts) {
      summary.add(
          verdict.source(),
          verdict.passed() ? "ok" : "differs",
          Formats.count(verdict.rows()),
          Formats.count(verdict.wrong().stream().mapToLong(Verdict.Wrong::rows).sum()),
          Formats.count(verdict.changedSince()),
          Formats.count(verdict.deleted()));
    }
    terminal.print(summary.toString());
    verdicts.forEach(verdict -> explain(verdict, terminal));
    failed.forEach(terminal::tableError);
    boolean passed = verdicts.stream().allMatch(Verdict::passed);
    reportFile.write(new Report(passed && failed.isEmpty(), verdicts, failed));
    return ExitCode.ofCheck(!failed.isEmpty(), passed);
  }

  private static void explain(Verdict verdict, Terminal terminal) {
    verdict.fileProblems().forEach(problem -> terminal.print(verdict.source() + ": " + problem));
    verdict
        .wrong()
        .forEach(wrong -> terminal.print(keys(verdict, wrong.rows(), wrong.kind(), wrong.keys())));
    if (verdict.deleted() > 0) {
      terminal.print(
          keys(verdict, verdict.deleted(), "deleted at the source", verdict.deletedKeys()));
    }
    if (!verdict.wrong().isEmpty() && verdict.doubt() != null) {
      terminal.print(
          "%s: these may also be changes since the last run, which cannot be told because %s"
              .formatted(verdict.source(), verdict.doubt()));
    }
  }

  private static String keys(Verdict verdict, long rows, String kind, List<String> keys) {
    String more = (rows > keys.size() && !kind.equals(Verdict.MISCOUNTED)) ? "; ..." : "";
    return "%s: %s %s: %s%s"
        .formatted(verdict.source(), Formats.count(rows), kind, String.join("; ", keys), more);
  }
}
