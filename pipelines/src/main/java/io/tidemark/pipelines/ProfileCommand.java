package io.tidemark.pipelines;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.OptionText;
import io.tidemark.options.ProfileOptions;
import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.factory.Outputs;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.profile.Measure;
import io.tidemark.transforms.profile.Metric;
import io.tidemark.transforms.profile.Profile;
import io.tidemark.transforms.profile.Profiler;
import io.tidemark.transforms.profile.Tolerances;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.store.TextFile;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** {@code tidemark profile}. */
final class ProfileCommand {
  private static final int SHOWN_CHARACTERS = 32;

  /** The JSON report. */
  record Report(
      boolean succeeded,
      List<Profile> tables,
      List<Tolerances.Breach> breaches,
      List<TableReport> failed) {}

  private ProfileCommand() {}

  static ExitCode run(ProfileOptions options, Terminal terminal, ReportFile reportFile) {
    Profiler profiler = new Profiler(options);
    String limits = OptionText.optional(options.getTolerances());
    Output output = Outputs.of(options, terminal::note, limits);
    Map<String, TableQueries> tables = new TreeMap<>();
    try {
      Map<String, Profiler.Query> queries = new TreeMap<>();
      for (String name : StoredTables.select(output, options, output.tableNames(), state -> true)) {
        Target target = output.target(name);
        tables.put(name, target.reader().queries());
        queries.put(name, profiler.prepare(name, requireNonNull(tables.get(name)), target.state()));
      }
      profiler.requireColumnsIn(List.copyOf(queries.values()));
      Tolerances tolerances =
          limits == null
              ? null
              : new Tolerances(
                  limits,
                  TextFile.read(output.stores().at(limits), Tolerances.MAX_BYTES),
                  queries.values().stream().map(Profiler.Query::empty).toList());

      List<Profile> profiles = new ArrayList<>();
      List<TableReport> failed = new ArrayList<>();
      queries.forEach(
          (name, query) -> {
            try {
              profiles.add(query.run());
            } catch (TidemarkException e) {
              failed.add(TableReport.failed(name, name, e.failure()));
            } finally {
              requireNonNull(tables.remove(name)).close();
            }
          });
      List<Tolerances.Breach> breaches =
          profiles.stream()
              .flatMap(
                  profile ->
                      tolerances == null ? Stream.empty() : tolerances.breaches(profile).stream())
              .toList();
      print(profiles, breaches, failed, terminal);
      reportFile.write(
          new Report(breaches.isEmpty() && failed.isEmpty(), profiles, breaches, failed));
      return !failed.isEmpty()
          ? ExitCode.FAILED
          : breaches.isEmpty() ? ExitCode.DONE : ExitCode.CHECK_FAILED;
    } finally {
      tables.values().forEach(TableQueries::close);
    }
  }

  private static void print(
      List<Profile> profiles,
      List<Tolerances.Breach> breaches,
      List<TableReport> failed,
      Terminal terminal) {
    profiles.forEach(
        profile -> profile.groups().forEach(group -> terminal.print(text(profile.table(), group))));
    failed.forEach(table -> terminal.error(table.source() + ": " + table.message()));
    breaches.forEach(
        breach ->
            terminal.error(
                "%s: %s is %s, which breaks line %s: %s"
                    .formatted(
                        title(breach.table(), breach.group()),
                        breach.measure(),
                        requireNonNullElse(breach.value(), "NULL"),
                        breach.line(),
                        breach.limit())));
  }

  private static String title(String table, List<@Nullable String> group) {
    return table
        + (group.isEmpty()
            ? ""
            : group.stream()
                .map(value -> requireNonNullElse(value, "NULL"))
                .collect(joining(", ", " [", "]")));
  }

  private static String text(String table, Profile.Group group) {
    TextTable columns = new TextTable("COLUMN", ">NULLS", "MIN", "MAX", ">SUM");
    group.measures().stream()
        .filter(measure -> measure.column() != null)
        .collect(
            Collectors.groupingBy(
                measure -> String.valueOf(measure.column()),
                LinkedHashMap::new,
                Collectors.toMap(Measure::metric, ProfileCommand::shown)))
        .forEach(
            (column, shown) ->
                columns.add(
                    Stream.concat(
                            Stream.of(column),
                            Stream.of(Metric.NULLS, Metric.MIN, Metric.MAX, Metric.SUM)
                                .map(metric -> shown.getOrDefault(metric, "-")))
                        .toArray(String[]::new)));
    return title(table, group.values())
        + ": "
        + group.measures().stream()
            .filter(measure -> measure.column() == null)
            .map(measure -> measure.name() + " " + shown(measure))
            .collect(joining(", "))
        + "\n"
        + columns.toString().indent(2);
  }

  private static String shown(Measure measure) {
    String value = requireNonNullElse(measure.value(), "-");
    if (measure.metric().isShare()) {
      return new BigDecimal(value)
              .movePointRight(2)
              .round(new MathContext(4))
              .stripTrailingZeros()
              .toPlainString()
          + "%";
    }
    return StringUtils.abbreviate(
        value, measure.metric() == Metric.SUM ? Integer.MAX_VALUE : SHOWN_CHARACTERS);
  }
}
