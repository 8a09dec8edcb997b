package io.tidemark.options.model;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.ExtractSettings;
import io.tidemark.options.Launch;
import io.tidemark.options.ModelOptions;
import io.tidemark.options.OptionSet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Generated models are written as YAML and as a sheet, whole and mangled. */
class ModelReaderTest {
  /** The heading of each column of a sheet, by the key that YAML has for it. */
  private static final Map<String, String> HEADINGS =
      Map.ofEntries(
          Map.entry("query", "SQL Query"),
          Map.entry("jdbcUrl", "Connection URL"),
          Map.entry("targetName", "Target Directory"),
          Map.entry("memoryTable", "Memory Table Name"),
          Map.entry("step", "Step Number"),
          Map.entry("sequence", "Step Sequence"),
          Map.entry("mode", "Process Rule Use Ind"),
          Map.entry("splitByColumn", "Split by Column Name"),
          Map.entry("numMappers", "Num Mappers"),
          Map.entry("writeMode", "Data Write Mode"),
          Map.entry("onFailure", "On Failure"),
          Map.entry("retryCount", "Retry Count"),
          Map.entry("retryInterval", "Retry Interval"),
          Map.entry("loadInMemory", "Load In Memory"),
          Map.entry("description", "Entity Description"));

  /** Text that means something in YAML, in CSV or in an option's value. */
  private static final String[] TRAPS = {
    ",", ";", "|", "\t", "\"", "'", ": ", " #", "\n", "\n- ", "{", "}", "[", "]", "(", ")", "*",
    "&a ", "*a", "!", "!!", "%", "?", "\\", "\\U9", "\\x", "~", ".", "$", "--", "é", "😀", "---\n"
  };

  /** Has the parts of a model that a sheet cannot express. */
  private static final String FULL_MODEL =
      """
      output: bigquery:project.lake
      support: Data Team <data@example.com>
      entities:
        sales: {description: Orders, dataOwner: {name: Ann, email: ann@example.com}}
      connections:
        shop: &shop {jdbcUrl: "jdbc:postgresql://db/shop?ssl=true", maxBytesPerSecond: 20MB}
      steps:
        - tables: [public.orders, "sales.*"]
          entity: sales
          partitionBy: day:month
          overrides:
            public.orders: {writeMode: merge, maxDeletes: 5%, targetName: o}
            sales.items: {columnTypes: "price:decimal(18,2)", retryInterval: PT1M}
        - join:
            inputs: [{table: o, key: id}, {table: items, as: i, key: id, required: no}]
            select: [o.*, i.price AS cost]
          memoryTable: joined
          engine: bigquery
        - profile: joined
          tolerances: ["rows > 0"]
          mode: [ENDOFDAY, INTRADAY]
      """;

  @Test
  void aModelIsTheSameInEverySpellingOfYamlAndOfASheet() {
    for (int seed = 0; seed < 60; seed++) {
      Random random = new Random(seed);
      List<Map<String, String>> steps = steps(random);
      String yaml = yaml(random, steps);
      String sheet = sheet(random, steps);
      List<Step> fromYaml = accepted(seed, "model.yaml", yaml);
      assertThat(fromYaml.stream().map(ModelReaderTest::summary))
          .as("seed %s:%n%s", seed, yaml)
          .containsExactlyInAnyOrderElementsOf(
              steps.stream().map(ModelReaderTest::expectedSummary).toList());
      assertThat(withoutLines(accepted(seed, "model.csv", sheet)))
          .as("seed %s:%n%s%n%s", seed, yaml, sheet)
          .isEqualTo(withoutLines(fromYaml));
    }
  }

  /** The YAML library reads 1,024 characters at a time, and an emoji takes two. */
  @Test
  void anEmojiMayStandAnywhereInALongFile() {
    for (int length = 1000; length < 1030; length++) {
      String name = "x".repeat(length) + "😀";
      String yaml = "steps: [{name: %s, sql: SELECT 1, memoryTable: m}]".formatted(name);
      assertThat(accepted(length, "model.yaml", yaml).get(0).name()).isEqualTo(name);
    }
  }

  @Test
  void aMangledFileIsReadOrRefusedWithAMessage() {
    assertThat(accepted(0, "model.yaml", FULL_MODEL)).hasSize(5);
    int refused = 0;
    for (int seed = 0; seed < 450; seed++) {
      Random random = new Random(seed);
      String file = seed % 3 == 0 ? "model.csv" : "model.yaml";
      String whole =
          switch (seed % 3) {
            case 0 -> sheet(random, steps(random));
            case 1 -> yaml(random, steps(random));
            default -> FULL_MODEL;
          };
      String text = mangled(random, whole);
      try {
        assertThat(read(file, text).file()).isEqualTo(file);
      } catch (BadOptionException e) {
        assertThat(e).as("seed %s:%n%s", seed, text).hasMessageStartingWith(file + ", line ");
        refused++;
      } catch (RuntimeException | StackOverflowError e) {
        fail("seed " + seed + ":\n" + text, e);
      }
    }
    assertThat(refused).isGreaterThan(200);
  }

  private static String mangled(Random random, String whole) {
    StringBuilder text = new StringBuilder(whole);
    for (int left = 1 + random.nextInt(2); left > 0 && !text.isEmpty(); left--) {
      int at = random.nextInt(text.length());
      int end = Math.min(text.length(), at + random.nextInt(40));
      int value = text.indexOf(": ", at) + 2;
      switch (random.nextInt(8)) {
        case 0 -> text.setLength(at);
        case 1 -> text.delete(at, end);
        case 2 -> text.insert(random.nextInt(text.length()), text.substring(at, end));
        case 3 -> text.setCharAt(at, (char) random.nextInt(random.nextBoolean() ? 128 : 0x10000));
        case 4, 5 -> {
          // A value of the wrong shape takes the place of the rest of a line.
          String other =
              pick(
                  random,
                  "",
                  "[]",
                  "{}",
                  "[[a]]",
                  "{a: b}",
                  "&r [*r]",
                  "\"\\UFFFFFFFF\"",
                  "-1",
                  "99999999999",
                  "'\"'",
                  "a.(",
                  ".",
                  "!!binary x",
                  "\"\\x\"",
                  "{[a]: b}");
          int lineEnd = text.indexOf("\n", value);
          if (lineEnd >= 0) {
            text.replace(value, lineEnd, other);
          }
        }
        default -> text.insert(at, pick(random, TRAPS));
      }
    }
    return text.toString();
  }

  private static List<Map<String, String>> steps(Random random) {
    List<Map<String, String>> steps = new ArrayList<>();
    int count = 1 + random.nextInt(3);
    for (int i = 0; i < count; i++) {
      Map<String, String> step = new LinkedHashMap<>();
      boolean imports = random.nextBoolean();
      step.put(imports ? "query" : "sql", "SELECT " + traps(random) + " FROM t");
      step.put("memoryTable", "m" + i);
      step.put("step", "" + (1 + random.nextInt(3)));
      step.put("sequence", "" + (1 + random.nextInt(12)));
      if (imports) {
        step.put("jdbcUrl", pick(random, "jdbc:postgresql://db/shop", "jdbc:sqlserver://db;a=b"));
        sometimes(random, step, "splitByColumn", "id", "\"Order, No\"");
        sometimes(random, step, "numMappers", "1", "10", "200");
      }
      if (random.nextInt(4) > 0) {
        step.put("output", pick(random, "/data/my lake", "gs://bucket/a", "bigquery:project.lake"));
        step.put("targetName", "t" + i);
        sometimes(random, step, "writeMode", "append", "overwrite", "merge");
      } else {
        step.put("store", "false");
      }
      sometimes(random, step, "mode", "ENDOFDAY", "INTRADAY", "BOTH");
      sometimes(random, step, "onFailure", "stop", "continue");
      sometimes(random, step, "retryCount", "0", "5", "100");
      sometimes(random, step, "retryInterval", "60s", "120s");
      sometimes(random, step, "loadInMemory", "true", "false");
      sometimes(random, step, "description", "About " + traps(random) + " rows");
      steps.add(step);
    }
    return steps;
  }

  private static String expectedSummary(Map<String, String> step) {
    return Stream.of(
            step.get("memoryTable"),
            step.get("step") + "." + step.get("sequence"),
            step.getOrDefault("query", step.get("sql")),
            step.get("output"),
            step.get("writeMode"),
            step.getOrDefault("mode", "BOTH"),
            "stop".equals(step.get("onFailure")),
            step.getOrDefault("retryCount", "3"),
            step.getOrDefault("retryInterval", "10s"),
            step.getOrDefault("loadInMemory", "false"),
            step.get("description"))
        .map(part -> "" + part)
        .collect(joining(" / "));
  }

  private static String summary(Step step) {
    ExtractSettings settings = step.settings();
    boolean stored = step.work() instanceof Step.Import copy ? copy.stored() : settings != null;
    return Stream.of(
            step.memoryTable(),
            step.order(),
            step.work() instanceof Step.Sql sql ? sql.text() : settings.tables().query().text(),
            stored ? settings.output() : null,
            stored ? settings.changes().writeMode() : null,
            step.mode(),
            step.stops(),
            step.retryCount(),
            step.retryInterval().toSeconds() + "s",
            step.cached(),
            step.entity().description())
        .map(part -> "" + part)
        .collect(joining(" / "));
  }

  private static List<String> withoutLines(List<Step> steps) {
    return steps.stream().map(step -> step.toString().replaceFirst("line=\\d+", "")).toList();
  }

  private static String yaml(Random random, List<Map<String, String>> steps) {
    StringBuilder text = new StringBuilder(pick(random, "", "---\n", "# Nightly\n\n") + "steps:\n");
    for (Map<String, String> step : steps) {
      boolean flow = random.nextBoolean();
      List<String> entries = new ArrayList<>();
      step.forEach(
          (key, value) ->
              entries.add(
                  key.equals("description")
                      ? "entity: {description: " + scalar(random, value, true) + "}"
                      : key + ": " + scalar(random, spelled(random, key, value, false), flow)));
      Collections.shuffle(entries, random);
      text.append("  - ")
          .append(flow ? "{" + String.join(", ", entries) + "}" : String.join("\n    ", entries))
          .append("\n");
    }
    return text.toString().replace("\n", pick(random, "\n", "\r\n"));
  }

  /** Returns a value as plain, single-quoted, block or double-quoted text. */
  private static String scalar(Random random, String value, boolean inFlow) {
    if (value.matches("[\\w /]+") && random.nextBoolean()) {
      return value;
    } else if (!value.contains("\n") && random.nextBoolean()) {
      return "'" + value.replace("'", "''") + "'";
    } else if (!inFlow && random.nextBoolean()) {
      return ("|\n" + value).replace("\n", "\n      ");
    }
    return "\"" + value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n") + "\"";
  }

  private static String sheet(Random random, List<Map<String, String>> steps) {
    String separator = pick(random, ",", ";", "\t", "|");
    List<String> keys = new ArrayList<>(HEADINGS.keySet().stream().sorted().toList());
    Collections.shuffle(keys, random);
    List<List<String>> rows = new ArrayList<>();
    if (random.nextBoolean()) {
      rows.add(List.of("Nightly loads", ""));
    }
    rows.add(
        keys.stream()
            .map(key -> anyCase(random, HEADINGS.get(key)).replace(" ", pick(random, " ", "_", "")))
            .toList());
    for (Map<String, String> step : steps) {
      Map<String, String> cells = new LinkedHashMap<>(step);
      cells.putIfAbsent("query", step.get("sql"));
      cells.computeIfPresent(
          "targetName",
          (key, name) ->
              step.get("output") + (step.get("output").startsWith("bigquery:") ? "." : "/") + name);
      rows.add(
          keys.stream()
              .map(
                  key ->
                      cells.containsKey(key)
                          ? spelled(random, key, cells.get(key), true)
                          : pick(random, "", "", "-", "N/A", "null"))
              .toList());
      if (random.nextInt(4) == 0) {
        rows.add(Collections.nCopies(keys.size(), ""));
      }
    }
    return rows.stream()
        .map(row -> row.stream().map(cell -> cell(random, cell)).collect(joining(separator)))
        .collect(joining(pick(random, "\n", "\r\n"), "", "\n"));
  }

  private static String cell(Random random, String value) {
    return (value.matches("[\\w /:.-]*") && random.nextBoolean())
        ? pick(random, "", " ") + value
        : "\"" + value.replace("\"", "\"\"") + "\"";
  }

  /** Returns one of the spellings that mean the same as the value. */
  private static String spelled(Random random, String key, String value, boolean inSheet) {
    return switch (key) {
      case "writeMode", "onFailure" -> anyCase(random, value);
      case "mode" ->
          (inSheet && random.nextBoolean())
              ? value.replace("ENDOFDAY", "EOD").replace("BOTH", pick(random, "Y", "All"))
              : anyCase(random, value);
      case "loadInMemory" ->
          value.equals("true") ? pick(random, "TRUE", "Y", "1") : pick(random, "false", "No", "0");
      case "retryInterval" -> {
        int seconds = Integer.parseInt(value.replace("s", ""));
        yield pick(random, inSheet ? "" + seconds : value, seconds / 60 + " min", "PT" + value);
      }
      case "step", "sequence", "numMappers", "retryCount" ->
          inSheet ? pick(random, value, value + ".0", value + ",00", "0" + value) : value;
      default -> value;
    };
  }

  private static String anyCase(Random random, String text) {
    return pick(random, text, text.toUpperCase(Locale.ROOT), text.toLowerCase(Locale.ROOT));
  }

  private static String traps(Random random) {
    return Stream.generate(() -> pick(random, TRAPS)).limit(4).collect(joining("x"));
  }

  private static void sometimes(
      Random random, Map<String, String> step, String key, String... values) {
    if (random.nextBoolean()) {
      step.put(key, pick(random, values));
    }
  }

  private static String pick(Random random, String... choices) {
    return choices[random.nextInt(choices.length)];
  }

  /** Returns the steps of both modes. */
  private static List<Step> accepted(int seed, String file, String text) {
    try {
      Model model = read(file, text);
      return Stream.concat(model.steps().stream(), model.idleSteps().stream()).toList();
    } catch (RuntimeException e) {
      return fail("seed " + seed + ":\n" + text, e);
    }
  }

  private static Model read(String file, String text) {
    return ModelReader.read(
        OptionSet.build(ModelOptions.class, Map.of("model", file, "mode", "ENDOFDAY")),
        new ModelReader.Context() {
          @Override
          public Launch launch() {
            return Launch.LOCAL;
          }

          @Override
          public String read(String location) {
            return text;
          }

          @Override
          public Step.Sql check(String sql, Step.Engine engine) {
            return new Step.Sql(sql, Set.of(), Set.of());
          }

          @Override
          public Step.Profile checked(Step.Profile profile) {
            return profile;
          }
        });
  }
}
