package io.tidemark.pipelines;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.ModelOptions;
import io.tidemark.options.model.Step;
import io.tidemark.transforms.Models;
import io.tidemark.transforms.RunModel;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Termination;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.model.DryRun;
import io.tidemark.transforms.model.ModelReport;
import io.tidemark.transforms.model.ModelRun;
import io.tidemark.transforms.model.ResultSource;
import io.tidemark.transforms.model.SnapshotKeeper;
import io.tidemark.transforms.model.StepOutcome;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.Run;
import java.util.ArrayList;
import java.util.List;

/** {@code tidemark run}, and {@code plan} with a model. */
final class ModelCommand {
  /** The JSON report of {@code plan}. */
  record Plan(List<PlannedStep> steps, List<String> mistakes) {}

  record PlannedStep(
      String order,
      String step,
      int line,
      String kind,
      String runs,
      List<PlanCommand.PlannedTable> tables) {}

  private ModelCommand() {}

  static ExitCode run(ModelOptions options, Terminal terminal, ReportFile reportFile) {
    ModelRun run = Models.describe(Purpose.EXTRACT, options, Runners.launchOf(options));
    Runners.tune(options, run.lanes(), run.jars());
    if (!run.launch().waits()) {
      Runners.start(options, RunModel.of(run));
      terminal.print("The job is launched. Its workers will run the steps.");
      return ExitCode.DONE;
    }
    ModelReport report;
    try (Progress progress = new Progress(terminal);
        Termination.Registration onSignal = Termination.register(run::forget)) {
      run.prepare();
      RuntimeException failure;
      try (SnapshotKeeper keeper = new SnapshotKeeper(run, progress)) {
        failure = Runners.await(options, RunModel.of(run));
      }
      report = run.storedReport();
      if (report == null) {
        throw failure;
      }
    } finally {
      run.forget();
    }
    print(report, terminal);
    reportFile.write(report);
    return report.succeeded()
        ? ExitCode.DONE
        : report.steps().stream().anyMatch(step -> step.status() == StepOutcome.Status.FAILED)
            ? ExitCode.FAILED
            : ExitCode.CHECK_FAILED;
  }

  private static void print(ModelReport report, Terminal terminal) {
    TextTable summary =
        new TextTable("ORDER", "STEP", "KIND", "RESULT", ">STORED", ">TIME", "NOTE");
    for (StepOutcome step : report.steps()) {
      boolean toldBelow =
          step.status() == StepOutcome.Status.FAILED
              || step.status() == StepOutcome.Status.BREACHED;
      summary.add(
          step.order(),
          step.step(),
          step.kind(),
          step.status().toString(),
          step.tables().isEmpty()
              ? "-"
              : Formats.count(step.tables().stream().mapToLong(TableReport::rowsStored).sum()),
          Formats.seconds(step.seconds()),
          toldBelow
              ? ""
              : (step.rows() == null ? "" : Formats.count(step.rows(), "row") + " ")
                  + step.message());
    }
    terminal.print(summary.toString());
    report.steps().stream()
        .flatMap(step -> step.tables().stream())
        .forEach(
            table ->
                ExtractCommand.remarks(table)
                    .forEach(remark -> terminal.print(table.source() + ": " + remark)));
    report.failures().forEach(terminal::error);
  }

  static ExitCode plan(ModelOptions options, Terminal terminal, ReportFile reportFile) {
    ModelRun run = Models.describe(Purpose.PLAN, options, Runners.launchOf(options));
    run.requireExclusionsMatch();
    List<PlannedStep> steps = new ArrayList<>();
    List<String> mistakes = new ArrayList<>();
    boolean sourceFailed = false;
    try (DryRun dry = new DryRun(run)) {
      for (Step step : run.model().steps()) {
        Run own = run.runs().get(steps.size());
        List<PlanCommand.PlannedTable> tables = new ArrayList<>();
        List<String> problems = new ArrayList<>();
        String runs = "";
        try {
          if (step.work() instanceof Step.Import copy) {
            PlanCommand.Report planned =
                PlanCommand.plan(requireNonNull(own), plan -> dry.add(step, plan));
            tables.addAll(planned.tables());
            planned
                .refused()
                .forEach(table -> problems.add(table.source() + ": " + table.message()));
            sourceFailed |= !problems.isEmpty();
            runs =
                tables.stream()
                    .map(
                        table ->
                            table.source()
                                + " -> "
                                + (copy.stored() ? table.location() : "memory")
                                + " ("
                                + table.reads()
                                + ")")
                    .collect(joining("; "));
          } else {
            String whyOnRunner = run.whyOnRunner(step);
            boolean tried = dry.check(step);
            if (tried && own != null) {
              PlanCommand.plan(ResultSource.readBy(own, dry.resultOf(step)), plan -> {})
                  .refused()
                  .forEach(table -> problems.add(table.message()));
            }
            runs =
                (whyOnRunner == null
                        ? "in " + step.engine().name()
                        : "on the Beam runner, because " + whyOnRunner)
                    + (own == null
                        ? ""
                        : " -> "
                            + own.output()
                                .target(
                                    requireNonNull(own.settings().tables().query()).targetName())
                                .location())
                    + (tried ? "" : " (its SQL is checked when it runs)");
          }
        } catch (TidemarkException | BadOptionException e) {
          problems.add(Failure.of(e).message());
          sourceFailed |= e instanceof TidemarkException && step.work() instanceof Step.Import;
        }
        problems.forEach(
            problem ->
                mistakes.add(
                    "%s, line %s: %s".formatted(run.model().file(), step.line(), problem)));
        steps.add(
            new PlannedStep(
                step.order().toString(), step.name(), step.line(), step.kind(), runs, tables));
      }
    }
    TextTable table = new TextTable("ORDER", "STEP", "KIND", "RUNS");
    steps.forEach(step -> table.add(step.order(), step.step(), step.kind(), step.runs()));
    terminal.print(table.toString());
    mistakes.forEach(terminal::error);
    reportFile.write(new Plan(steps, mistakes));
    return mistakes.isEmpty()
        ? ExitCode.DONE
        : sourceFailed ? ExitCode.FAILED : ExitCode.BAD_OPTIONS;
  }
}
