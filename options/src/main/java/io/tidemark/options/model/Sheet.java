package io.tidemark.options.model;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.Suggestions;
import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.jspecify.annotations.Nullable;

/** Reads a sheet, one row per step, into the nodes that the same model would have as YAML. */
final class Sheet {
  private static final String IMPORT_RULE = "QUERY_IMPORT_PROCESSOR";
  private static final String SQL_RULE = "IN_MEMORY_IMPORT_PROCESSOR";
  private static final String TARGET = "targetDirectory";

  /** Each heading, and the name that YAML has for it. */
  private static final Map<String, String> KEYS =
      keys(
          """
          Module Name=module, Entity Name=entity, Entity Description=description, Entity Business Owner Name=businessOwner.name,
          Entity Business Owner Email=businessOwner.email, Entity Data Owner Name=dataOwner.name, Entity Data Owner Email=dataOwner.email,
          Entity It Owner Name=itOwner.name, Entity It Owner Email=itOwner.email, Vendor Support Name=support.name,
          Vendor Support Email=support.email, Rule Name=rule, Process Rule Use Ind=mode, Connection URL=jdbcUrl, SQL Query=query,
          Split by Column Name=splitByColumn, Num Mappers=numMappers, Target Directory=targetDirectory, Driver Table=countQuery,
          Memory Table Name=memoryTable, Coalesce Ind=coalesce, Step Number=step, Step Sequence=sequence, Fetch Size=fetchSize,
          On Failure=onFailure, Data Write Mode=writeMode, Retry Count=retryCount, Retry Interval=retryInterval,
          Load In Memory=loadInMemory, Bound Query=boundQuery\
          """);

  private static final Set<String> NUMBERS =
      Set.of("numMappers", "step", "sequence", "fetchSize", "retryCount", "retryInterval");
  private static final Set<String> OF_IMPORTS =
      Set.of("jdbcUrl", "splitByColumn", "numMappers", "countQuery", "fetchSize", "boundQuery");
  private static final int MAX_TITLE_ROWS = 50;

  private record Row(int line, List<String> cells) {}

  private Sheet() {}

  private static Map<String, String> keys(String pairs) {
    return Stream.of(pairs.split(",\\s*", -1))
        .map(pair -> pair.split("=", 2))
        .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1]));
  }

  /** Returns the heading of the column that gives an option. */
  static String headingOf(String option) {
    String key =
        Map.of("output", TARGET, "targetName", TARGET, "sql", "query").getOrDefault(option, option);
    return KEYS.entrySet().stream()
        .filter(each -> each.getValue().equals(key))
        .map(Map.Entry::getKey)
        .findFirst()
        .orElse("--" + option);
  }

  static Node read(String text, Mistakes mistakes) {
    for (char separator : ",;\t|".toCharArray()) {
      List<Row> rows = new ArrayList<>();
      boolean isWhole = parse(text, separator, rows);
      for (int i = 0; i < Math.min(rows.size(), MAX_TITLE_ROWS); i++) {
        if (rows.get(i).cells().stream().filter(cell -> keyOf(cell) != null).count() > 1) {
          if (!isWhole) {
            mistakes.add(
                rows.get(rows.size() - 1).line(),
                "the row after this one is not CSV: a quote is not closed, or not doubled inside a"
                    + " cell.");
          }
          return steps(rows.get(i), rows.subList(i + 1, rows.size()), mistakes);
        }
      }
    }
    throw mistakes.fatal(1, "no row has the headings of a sheet, such as Rule Name and SQL Query.");
  }

  /** Adds the rows up to the first that is not CSV, and returns whether all rows were read. */
  private static boolean parse(String text, char separator, List<Row> rows) {
    try (CSVParser parser =
        CSVFormat.EXCEL
            .builder()
            .setDelimiter(separator)
            .setIgnoreSurroundingSpaces(true)
            .setLenientEof(false)
            .setTrailingData(false)
            .get()
            .parse(new StringReader(text))) {
      int line = 1;
      for (CSVRecord record : parser) {
        rows.add(new Row(line, record.stream().map(Sheet::tidied).toList()));
        line = (int) parser.getCurrentLineNumber() + 1;
      }
      return true;
    } catch (IOException | UncheckedIOException notCsv) {
      return false;
    }
  }

  private static String tidied(String cell) {
    return cell.replace('\u00a0', ' ').replace("\r\n", "\n").strip();
  }

  private static @Nullable String keyOf(String heading) {
    return KEYS.entrySet().stream()
        .filter(each -> plain(each.getKey()).equals(plain(heading)))
        .map(Map.Entry::getValue)
        .findFirst()
        .orElse(null);
  }

  private static String plain(String words) {
    return words.replaceAll("[^\\p{Alnum}]", "").toUpperCase(Locale.ROOT);
  }

  private static Node steps(Row header, List<Row> rows, Mistakes mistakes) {
    List<@Nullable String> keys = header.cells().stream().map(Sheet::keyOf).toList();
    List<String> absent =
        KEYS.keySet().stream().filter(known -> !keys.contains(KEYS.get(known))).toList();
    for (int i = 0; i < keys.size(); i++) {
      String heading = header.cells().get(i);
      // A column of notes is harmless, but a misspelt heading would be ignored unnoticed.
      String suggestion = keys.get(i) == null ? Suggestions.didYouMean(heading, absent) : "";
      if (!suggestion.isEmpty()) {
        mistakes.add(header.line(), "the heading " + heading + " is not known." + suggestion);
      } else if (keys.get(i) != null && keys.indexOf(keys.get(i)) < i) {
        mistakes.add(header.line(), "the heading " + heading + " is there twice.");
      }
    }
    List<Node> steps = new ArrayList<>();
    for (Row row : rows) {
      Map<String, String> cells = new LinkedHashMap<>();
      for (int i = 0; i < row.cells().size(); i++) {
        String cell = row.cells().get(i);
        String key = i < keys.size() ? keys.get(i) : null;
        if (key != null && !cell.matches("(?i)|-|#?n/?a|null|none")) {
          String number = cell.replaceFirst("[.,]0{1,2}$", "").replaceFirst("^0+(?=\\d)", "");
          cells.put(key, NUMBERS.contains(key) ? number : cell);
        } else if (i >= keys.size() && !cell.isEmpty()) {
          mistakes.add(
              row.line(),
              "the row has more cells than there are headings. Put a cell that holds the separator"
                  + " in double quotes.");
        }
      }
      if (!cells.isEmpty()
          && !cells.containsKey("query")
          && !cells.getOrDefault("mode", "").matches("(?i)no?|false|0")) {
        mistakes.add(row.line(), "the row has no SQL Query. If it is not a step, delete it.");
      } else if (!cells.isEmpty() && !row.cells().equals(header.cells())) {
        steps.add(step(row.line(), cells, mistakes));
      }
    }
    return Node.mapping(header.line(), Map.of("steps", Node.list(header.line(), steps)));
  }

  /**
   * Turns a row into the step that YAML would have.
   *
   * <ul>
   *   <li>With no Rule Name, a row with a Connection URL is an import, and any other is SQL.
   *   <li>Target Directory gives the output and the target name. Without it nothing is stored.
   *   <li>Process Rule Use Ind is either yes or no, which enables the step, or a mode.
   *   <li>A Retry Interval with no unit is in seconds. A count of 0 mappers or rows is ignored.
   * </ul>
   */
  private static Node step(int line, Map<String, String> cells, Mistakes mistakes) {
    String implied = cells.containsKey("jdbcUrl") ? IMPORT_RULE : SQL_RULE;
    String rule =
        plain(requireNonNullElse(cells.remove("rule"), implied)).replaceFirst("NAME$", "");
    if (rule.equals(plain(SQL_RULE))) {
      cells.keySet().removeAll(OF_IMPORTS);
      Optional.ofNullable(cells.remove("query")).ifPresent(sql -> cells.put("sql", sql));
    } else if (!rule.equals(plain(IMPORT_RULE))) {
      mistakes.add(line, "Rule Name must be %s or %s.".formatted(IMPORT_RULE, SQL_RULE));
    }
    String target = requireNonNullElse(cells.remove(TARGET), "");
    String form = target.matches("(?i)bigquery:.*") ? "(.*)\\.([^.]+)" : "(?:(.*)/)?([^/]+)/*";
    Matcher folder = Pattern.compile(form).matcher(target);
    if (folder.matches()) {
      cells.put(
          "output",
          folder.group(1) == null ? "." : folder.group(1).isEmpty() ? "/" : folder.group(1));
      cells.put("targetName", folder.group(2));
    } else {
      cells.put("store", "false");
    }
    String use = plain(requireNonNullElse(cells.remove("mode"), "Y"));
    cells.put(
        use.matches("Y|N|YES|NO|TRUE|FALSE|0|1") ? "enabled" : "mode",
        use.equals("EOD")
            ? "ENDOFDAY"
            : use.matches("ALL|ENDOFDAYINTRADAY|INTRADAYENDOFDAY") ? "BOTH" : use);
    cells.computeIfPresent(
        "retryInterval", (key, value) -> value.matches("\\d+") ? value + "s" : value);
    // Existing sheets fill in these cells even for a query that is not split.
    if (!cells.containsKey("splitByColumn")) {
      cells.remove("boundQuery");
    }
    cells.remove("numMappers", "0");
    cells.remove("fetchSize", "0");

    Map<String, Node> step = new LinkedHashMap<>();
    Map<String, Node> entity = new LinkedHashMap<>();
    cells.forEach(
        (key, value) -> {
          String[] parts = key.split("\\.", 2);
          if (parts.length == 2) {
            entity.putIfAbsent(parts[0], Node.mapping(line, new LinkedHashMap<>()));
            requireNonNull(requireNonNull(entity.get(parts[0])).fields())
                .put(parts[1], Node.text(line, value));
          } else {
            (key.matches("module|entity|description") ? entity : step)
                .put(key.equals("entity") ? "name" : key, Node.text(line, value));
          }
        });
    step.put("entity", Node.mapping(line, entity));
    return Node.mapping(line, step);
  }
}
