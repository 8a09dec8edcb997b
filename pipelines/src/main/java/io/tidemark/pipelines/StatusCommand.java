package io.tidemark.pipelines;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.OptionText;
import io.tidemark.options.StatusOptions;
import io.tidemark.options.WriteMode;
import io.tidemark.transforms.factory.Outputs;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.schema.Destination;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.sink.PastJob;
import io.tidemark.transforms.sink.PastRun;
import io.tidemark.transforms.sink.SourceState;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.sink.TargetReader;
import io.tidemark.transforms.sink.TargetState;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** {@code tidemark status}: reads the output alone, and never the source. */
final class StatusCommand {
  private static final int SHOWN_RUNS = 10;
  private static final int CHARTED_RUNS = 60;
  private static final int SHOWN_JOBS = 100;

  /** The JSON report. */
  record Report(List<TargetStatus> targets, List<PastJob> jobs) {}

  record TargetStatus(
      String target,
      String location,
      List<SourceStatus> sources,
      List<String> problems,
      List<PastRun> history) {}

  record SourceStatus(
      String source,
      @Nullable WriteMode writeMode,
      long rows,
      long bytes,
      @Nullable String watermark,
      @Nullable String committedAt,
      boolean stale,
      String lastMessage) {
    String age() {
      return committedAt == null
          ? "never"
          : Formats.seconds(
              Math.max(0, Duration.between(Instant.parse(committedAt), Instant.now()).toMillis())
                  / 1000.0);
    }
  }

  private StatusCommand() {}

  static ExitCode run(StatusOptions options, Terminal terminal, ReportFile reportFile) {

    String maxAge = OptionText.optional(options.getMaxAge());
    Instant freshSince =
        maxAge == null ? null : Instant.now().minus(OptionText.duration("maxAge", maxAge));
    String html = OptionText.optional(options.getHtml());
    Output output = Outputs.of(options, terminal::note, html);
    boolean showsJobs = Boolean.TRUE.equals(options.getJobs());
    if (showsJobs && !output.destination().has(Destination.Capability.JOBS)) {
      throw new BadOptionException("--jobs applies only to --output=bigquery:PROJECT.DATASET.");
    }
    List<PastJob> jobs = showsJobs ? output.jobs(SHOWN_JOBS) : List.of();
    List<TargetStatus> targets =
        output.targetNames().stream()
            .map(
                name ->
                    status(
                        name,
                        output.target(name),
                        freshSince,
                        html == null ? SHOWN_RUNS : CHARTED_RUNS))
            .filter(target -> !target.sources().isEmpty())
            .toList();
    if (targets.isEmpty() && (jobs.isEmpty() || maxAge != null)) {
      throw new TidemarkException(
          "No run has written to %s. Check --output.".formatted(output.location()));
    }
    print(targets, terminal);
    if (showsJobs) {
      terminal.print("\n" + table(jobs));
    }
    if (html != null) {
      output
          .stores()
          .at(html)
          .overwrite("", StatusPage.of(output.location(), targets).getBytes(UTF_8));
    }
    reportFile.write(new Report(targets, jobs));
    List<String> stale =
        targets.stream()
            .flatMap(target -> target.sources().stream())
            .filter(SourceStatus::stale)
            .map(SourceStatus::source)
            .toList();
    if (!stale.isEmpty()) {
      terminal.error("No good run within %s for %s.".formatted(maxAge, String.join(", ", stale)));
    }
    return stale.isEmpty() ? ExitCode.DONE : ExitCode.CHECK_FAILED;
  }

  private static TargetStatus status(
      String name, Target target, @Nullable Instant freshSince, int runs) {
    TargetState state = target.state();
    List<PastRun> history = target.log().history(runs);
    List<TableReport> reports = history.stream().flatMap(note -> note.tables().stream()).toList();
    Map<String, TargetReader.Size> sizes = target.reader().sizes(state);
    List<SourceStatus> sources = new ArrayList<>();
    for (String source :
        Stream.concat(state.sources().keySet().stream(), reports.stream().map(TableReport::source))
            .distinct()
            .sorted()
            .toList()) {
      SourceState stored = state.sources().get(source);
      TargetReader.Size size = sizes.getOrDefault(source, new TargetReader.Size(0, 0));
      sources.add(
          new SourceStatus(
              source,
              stored == null ? null : stored.mode(),
              size.rows(),
              size.bytes(),
              stored == null ? null : stored.change().watermark(),
              stored == null ? null : stored.committedAt(),
              freshSince != null
                  && (stored == null || Instant.parse(stored.committedAt()).isBefore(freshSince)),
              reports.stream()
                  .filter(report -> report.source().equals(source))
                  .map(report -> report.status() + ": " + report.message())
                  .findFirst()
                  .orElse("")));
    }
    return new TargetStatus(name, target.location(), sources, state.problems(), history);
  }

  private static void print(List<TargetStatus> targets, Terminal terminal) {
    TextTable summary =
        new TextTable(
            "TARGET", "SOURCE", "MODE", ">ROWS", ">SIZE", "WATERMARK", ">AGE", "LAST MESSAGE");
    for (TargetStatus target : targets) {
      for (SourceStatus source : target.sources()) {
        summary.add(
            target.target(),
            source.source(),
            Objects.toString(source.writeMode(), "-"),
            Formats.count(source.rows()),
            Formats.bytes(source.bytes()),
            requireNonNullElse(source.watermark(), "-"),
            source.age(),
            source.lastMessage());
      }
    }
    terminal.print(summary.toString());
    for (TargetStatus target : targets) {
      TextTable runs =
          new TextTable(">RUN", "ID", "SOURCE", "RESULT", ">STORED", ">TIME", "MESSAGE");
      target.history().stream()
          .limit(SHOWN_RUNS)
          .forEachOrdered(
              note ->
                  note.tables()
                      .forEach(
                          table ->
                              runs.add(
                                  Objects.toString(note.number(), "-"),
                                  note.runId(),
                                  table.source(),
                                  table.status().toString(),
                                  Formats.count(table.rowsStored()),
                                  Formats.seconds(table.seconds()),
                                  table.message())));
      terminal.print("\n" + target.location() + "\n" + runs.toString().indent(2).stripTrailing());
      target.problems().stream()
          .limit(SHOWN_RUNS)
          .forEach(problem -> terminal.print("  " + problem));
    }
  }

  private static TextTable table(List<PastJob> jobs) {
    TextTable table =
        new TextTable("JOB", "KIND", "STATES", ">TIME", ">BILLED", ">SLOT TIME", "SQL OR ERROR");
    for (PastJob job : jobs) {
      table.add(
          job.jobId(),
          job.kind(),
          job.states().stream()
              .map(PastJob.State::name)
              .collect(joining(" > "))
              .toLowerCase(Locale.ROOT),
          seconds(job.milliseconds()),
          job.bytesBilled() == null ? "-" : Formats.bytes(job.bytesBilled()),
          seconds(job.slotMilliseconds()),
          StringUtils.abbreviate(
              requireNonNullElse(job.error(), requireNonNullElse(job.sql(), "")).replace('\n', ' '),
              60));
    }
    return table;
  }

  private static String seconds(@Nullable Long milliseconds) {
    return milliseconds == null ? "-" : Formats.seconds(milliseconds / 1000.0);
  }
}
