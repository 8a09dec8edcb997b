package io.tidemark.transforms.profile;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.NamePattern;
import io.tidemark.options.Suggestions;
import io.tidemark.transforms.schema.EpochTime;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Limits on measures, one per line: {@code [table:] metric[(column)] comparison value}. */
public final class Tolerances {
  public static final int MAX_BYTES = 1 << 20;
  public static final Tolerances NONE = new Tolerances(List.of());

  private static final int MAX_LINE = 2000;
  private static final Pattern RULE =
      Pattern.compile(
          "(?:([^:(<>=]+):)?\\s*([\\p{L}_"
              + " ]+?)\\s*(?:\\(([^<>=]*)\\))?\\s*(<=|>=|==?|<|>)\\s*([^<>=]+?)[;,]*");
  private static final Pattern NUMBER =
      Pattern.compile("[-+]?(?:\\d+(?:_\\d+)*(?:\\.\\d*)?|\\.\\d+)(?:[eE][-+]?\\d{1,3})?");

  /** A limit that a group breaks. */
  public record Breach(
      String table,
      List<@Nullable String> group,
      String measure,
      @Nullable String value,
      int line,
      String limit) {}

  private record Rule(
      int line,
      String text,
      @Nullable NamePattern table,
      Metric metric,
      @Nullable NamePattern column,
      String comparison,
      String limit) {
    Breach breach(String name, Profile.Group group, Measure measure) {
      return new Breach(name, group.values(), measure.name(), measure.value(), line, text);
    }

    List<Measure> measuresIn(Profile profile, Profile.Group group) {
      if (table != null && table.select(List.of(profile.table()), List::of).isEmpty()) {
        return List.of();
      }
      List<Measure> measures =
          group.measures().stream().filter(measure -> measure.metric() == metric).toList();
      return column == null
          ? measures
          : column.select(measures, measure -> List.of(String.valueOf(measure.column())));
    }
  }

  private final List<Rule> rules;

  private Tolerances(List<Rule> rules) {
    this.rules = rules;
  }

  /** Reads a file's text, checks it against what the queries measure, and throws all mistakes. */
  public static Tolerances of(String file, String content, Collection<Profiler.Query> queries) {
    List<Profile> planned = queries.stream().map(Profiler.Query::empty).toList();
    return new Tolerances(read(file, content, rule -> checked(rule, planned)));
  }

  /** Throws the mistakes that can be found without a table. */
  public static void checkForm(String file, String content) {
    read(file, content, rule -> rule);
  }

  private static List<Rule> read(String file, String content, UnaryOperator<Rule> check) {
    List<Rule> rules = new ArrayList<>();
    List<String> mistakes = new ArrayList<>();
    List<String> lines = content.lines().toList();
    for (int line = 1; line <= lines.size(); line++) {
      String text =
          lines.get(line - 1).replaceFirst("(^|\\s)#.*", "").replace('\u00a0', ' ').strip();
      try {
        if (!text.isEmpty()) {
          rules.add(check.apply(parse(line, text)));
        }
      } catch (BadOptionException e) {
        mistakes.add("%s, line %s: %s".formatted(file, line, e.getMessage()));
      }
    }
    if (!mistakes.isEmpty()) {
      throw new BadOptionException(mistakes.stream().limit(20).collect(joining("\n")));
    } else if (rules.isEmpty()) {
      throw new BadOptionException(
          "%s holds no limit. Write one per line, such as: rows > 0".formatted(file));
    }
    return rules;
  }

  private static Rule parse(int line, String text) {
    Matcher rule = RULE.matcher(text.replace("≤", "<=").replace("≥", ">="));
    if (text.length() > MAX_LINE || !rule.matches()) {
      throw new BadOptionException(
          "this is not a limit such as 'rows > 0' or 'orders: nulls(email) <= 1%'. Start a comment"
              + " with #.");
    }
    Metric metric = metric(rule.group(2));
    NamePattern column = name(rule.group(3));
    if (metric.isOfColumn() != (column != null)) {
      throw new BadOptionException(
          "write %s%s.".formatted(metric, metric.isOfColumn() ? "(COLUMN)" : " with no column"));
    }
    String limit = rule.group(5).strip().replaceFirst("^(['\"])(.*)\\1$", "$2");
    return new Rule(line, text, name(rule.group(1)), metric, column, rule.group(4), limit);
  }

  private static Metric metric(String given) {
    String word = given.replaceAll("[_ ]", "");
    for (Metric metric : Metric.values()) {
      if (metric.toString().equalsIgnoreCase(word)) {
        return metric;
      }
    }
    List<String> known = Stream.of(Metric.values()).map(Metric::toString).toList();
    throw new BadOptionException(
        "%s is not measured.%s The metrics are %s."
            .formatted(given, Suggestions.didYouMean(word, known), String.join(", ", known)));
  }

  private static @Nullable NamePattern name(@Nullable String text) {
    List<NamePattern> names = NamePattern.parseList("tolerances", text);
    if (names.size() > 1) {
      throw new BadOptionException(
          "give each of %s a line of its own, or use a * pattern.".formatted(text));
    }
    return names.isEmpty() ? null : names.get(0);
  }

  /** Refuses a limit that could never fail, since it would only look like a check. */
  private static Rule checked(Rule rule, List<Profile> planned) {
    List<Measure> measures =
        planned.stream()
            .flatMap(profile -> rule.measuresIn(profile, profile.groups().get(0)).stream())
            .toList();
    if (measures.isEmpty()) {
      throw new BadOptionException(
          "nothing that is measured fits it. "
              + switch (rule.metric()) {
                case FAILING -> "Check the table's name, and give --condition.";
                case DUPLICATE_KEYS -> "Check the table's name, and give --primaryKeys.";
                default -> "Check the names, and that the column's type has such a metric.";
              });
    }
    // Comparing the limit with itself throws if its type does not suit the measure.
    measures.forEach(measure -> compare(rule.limit(), rule.limit(), measure));
    return rule;
  }

  public List<Breach> breaches(Profile profile) {
    List<Breach> breaches = new ArrayList<>();
    for (Profile.Group group : profile.groups()) {
      for (Rule rule : rules) {
        for (Measure measure : rule.measuresIn(profile, group)) {
          if (!passes(measure, rule)) {
            breaches.add(rule.breach(profile.table(), group, measure));
          }
        }
      }
    }
    return breaches;
  }

  /** Whether a measure is within a limit. NULL and NaN fail every limit. */
  private static boolean passes(Measure measure, Rule rule) {
    String value = measure.value();
    if (value == null || (isNumber(measure) && value.equals("NaN"))) {
      return false;
    }
    // Years beyond 9999 and before 1 are written with a sign.
    boolean beyondAnyLimit =
        isNumber(measure)
            ? value.endsWith("Infinity")
            : (requireNonNull(measure.type()).isTemporal() && value.matches("[-+].*"));
    int order;
    if (beyondAnyLimit) {
      order = value.startsWith("-") ? -1 : 1;
    } else if (isNumber(measure)) {
      order = new BigDecimal(value).compareTo(number(rule.limit(), measure));
    } else {
      order = compare(value, rule.limit(), measure);
    }
    return rule.comparison().contains(order < 0 ? "<" : order > 0 ? ">" : "=");
  }

  private static boolean isNumber(Measure measure) {
    return measure.type() == null || measure.type().isNumber();
  }

  private static int compare(String value, String limit, Measure measure) {
    if (isNumber(measure)) {
      return number(value, measure).compareTo(number(limit, measure));
    }
    return requireNonNull(measure.type()).isTemporal()
        ? Long.compare(micros(value), micros(limit))
        : value.compareTo(limit);
  }

  private static long micros(String text) {
    try {
      return EpochTime.parseMicros("tolerances", text);
    } catch (BadOptionException e) {
      throw new BadOptionException(
          "%s is not a date. Put the year first, as in 2025-03-01 14:30.".formatted(text));
    }
  }

  private static BigDecimal number(String text, Measure measure) {
    boolean isShare = measure.metric().isShare();
    boolean percent = isShare && text.endsWith("%");
    String digits = percent ? text.substring(0, text.length() - 1).strip() : text;
    if (!NUMBER.matcher(digits).matches()) {
      throw new BadOptionException(
          "%s is not a number. Write it with a decimal point and no separator of thousands%s."
              .formatted(text, isShare ? ", as in 0.5% or 0.005" : " or % sign"));
    }
    BigDecimal number = new BigDecimal(digits.replace("_", "")).movePointLeft(percent ? 2 : 0);
    if (isShare && (number.signum() < 0 || number.compareTo(BigDecimal.ONE) > 0)) {
      throw new BadOptionException(
          "%s is not a share. Write it from 0 to 1, or with a %% sign.".formatted(text));
    }
    return number;
  }
}
