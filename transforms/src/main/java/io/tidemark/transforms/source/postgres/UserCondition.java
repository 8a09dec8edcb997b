package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.TableSettings;
import io.tidemark.transforms.source.jdbc.Database;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The user's {@code --where}: checked to be one condition, and for what else it depends on. */
final class UserCondition {
  private static final Pattern NOT_CODE =
      Pattern.compile(
          "(?is)\\be'(?:[^'\\\\]++|\\\\.|'')*+'|'(?:[^']++|'')*+'|\"(?:[^\"]++|\"\")*+\"|(\\$\\w*\\$).*?\\1|--[^\\n"
              + "]*|/\\*.*?\\*/");
  private static final Pattern CLOCK_CALL =
      Pattern.compile(
          "\\b(current_(date|time|timestamp)|localtime|localtimestamp)\\b|\\b(now|timeofday|(clock|statement|transaction)_timestamp)\\s*\\(|\\bage\\s*\\([^,()]*(\\([^()]*\\)[^,()]*)*+\\)");
  private static final Pattern CLOCK_LITERAL =
      Pattern.compile("(?i)'\\s*(now|today|yesterday|tomorrow)\\b[^']*'");
  private static final Pattern SUBQUERY = Pattern.compile("\\b(select|table)\\b");
  private static final Pattern CALL = Pattern.compile("(?U)(\\w+)\"?\\s*\\(");

  private final String text;
  private final String code;

  private UserCondition(String text) {
    this.text = text.replaceFirst("(?i)^where\\s+", "").replaceFirst(";\\s*$", "");
    this.code = NOT_CODE.matcher(this.text).replaceAll(" _ ").toLowerCase(Locale.ROOT);
    int depth = 0;
    for (int i = 0; i < code.length() && depth >= 0; i++) {
      depth += code.charAt(i) == '(' ? 1 : code.charAt(i) == ')' ? -1 : 0;
    }
    // Text that left its parentheses could widen every range, or start another statement.
    if (depth != 0 || code.matches("(?s).*([;'\"]|/\\*|\\*/).*")) {
      throw new BadOptionException(
          "--where must be one SQL condition, with its quotes and parentheses closed and no"
              + " semicolon: "
              + text);
    }
  }

  static @Nullable UserCondition of(TableSettings settings) {
    return settings.where() == null ? null : new UserCondition(settings.where());
  }

  /** Returns the condition in a form that can stand beside others, or null if there is none. */
  static @Nullable String sql(TableSettings settings) {
    UserCondition condition = of(settings);
    return condition == null
        ? null
        : "(" + condition.text + (condition.text.contains("--") ? "\n)" : ")");
  }

  /**
   * Whether it reads the clock.
   *
   * @param plan its EXPLAIN, in which a word such as 'today' is gone if it was taken as a time
   */
  boolean readsClock(String plan) {
    return CLOCK_CALL.matcher(code).find()
        || CLOCK_LITERAL
            .matcher(text)
            .results()
            .map(literal -> literal.group(1))
            .anyMatch(
                word ->
                    occurrences(word, plan) < occurrences(word, text)
                        || plan.contains(word + "'::text)::")
                        || plan.contains(word + "'::cstring"));
  }

  private static long occurrences(String word, String text) {
    return Pattern.compile("\\b" + word + "\\b").matcher(text).results().count();
  }

  /**
   * Whether it may read other tables or settings: by a subquery, or a function that is not pure.
   */
  boolean readsOtherData(Database database) {
    String called =
        CALL.matcher(text)
            .results()
            .flatMap(call -> Stream.of(call.group(1), call.group(1).toLowerCase(Locale.ROOT)))
            .map(POSTGRES::literal)
            .collect(joining(","));
    return SUBQUERY.matcher(code).find()
        || (!called.isEmpty()
            && database.queryOne(
                "SELECT EXISTS (SELECT FROM pg_proc WHERE proname IN ("
                    + called
                    + ") AND (provolatile = 'v' OR provolatile = 's' AND (pronamespace <>"
                    + " 'pg_catalog'::regnamespace OR proname = 'current_setting')))",
                row -> row.getBoolean(1)));
  }
}
