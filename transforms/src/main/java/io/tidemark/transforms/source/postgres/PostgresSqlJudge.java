package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.SqlJudge;
import io.tidemark.transforms.sql.SqlText;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Asks the catalogue about every function, operator and cast that some SQL might mean. */
final class PostgresSqlJudge extends SqlJudge {
  /** These built-in functions are not immutable only because of settings that a run fixes. */
  private static final String PURE_UNDER_OUR_SETTINGS =
      "^(age|array_to_.*|concat.*|convert.*|date|date_.*|extract|format|generate_series|(to_)?jsonb?(_.*)?|length"
          + "|make_timestamptz|money|numeric|overlaps|quote_.*|row_to_json|text|time|time(stamp)?(tz)?|timezone"
          + "|to_(char|date|number|timestamp|tsvector)|.*to_tsquery|xml)$";

  /** Takes the names that are called, the names after a dot, that pattern, and the code. */
  private static final String ANY_IMPURE =
      """
      SELECT EXISTS (
        SELECT FROM pg_proc p
        WHERE provolatile <> 'i' AND (proname = ANY (%1$s) OR proname = ANY (%2$s) AND proargtypes[0] IN (SELECT reltype FROM pg_class))
          AND NOT (pronamespace = 'pg_catalog'::regnamespace AND provolatile = 's' AND proname ~ %3$s))
      OR EXISTS (
        SELECT FROM pg_operator JOIN pg_proc p ON p.oid = oprcode
        WHERE provolatile <> 'i' AND pronamespace <> 'pg_catalog'::regnamespace AND strpos(%4$s, oprname) > 0)
      OR EXISTS (
        SELECT FROM pg_cast JOIN pg_proc p ON p.oid = castfunc
        WHERE provolatile <> 'i' AND pronamespace <> 'pg_catalog'::regnamespace AND (castcontext = 'i' OR %4$s ~* '::|cast'))\
      """;

  private final Supplier<Database> database;
  private final Map<SqlText, Boolean> answers = new HashMap<>();

  PostgresSqlJudge(Supplier<Database> database) {
    this.database = database;
  }

  /**
   * A function whose name is in quotes is not looked up, and a cast to regclass reads the
   * catalogue.
   */
  @Override
  protected boolean callsOnlyPureCode(SqlText sql) {
    return !sql.has(SqlText.QUOTED + "\\s*\\(|(::|\\bas\\b)\\s*reg(class|type|role|namespace|proc)")
        && answers.computeIfAbsent(sql, this::ask);
  }

  private boolean ask(SqlText sql) {
    String query =
        ANY_IMPURE.formatted(
            names(sql, "(" + SqlText.NAME + ")\\s*\\("),
            names(sql, "\\.\\s*(" + SqlText.NAME + ")"),
            POSTGRES.literal(PURE_UNDER_OUR_SETTINGS),
            POSTGRES.literal(sql.code().replace(SqlText.QUOTED, " ")));
    return !database.get().queryBoolean(query);
  }

  private static String names(SqlText sql, String regex) {
    return found(sql, regex)
        .filter(name -> !name.contains(SqlText.QUOTED))
        .distinct()
        .map(POSTGRES::literal)
        .collect(joining(",", "ARRAY[", "]::name[]"));
  }

  /**
   * Whether a condition reads the clock.
   *
   * @param plan its EXPLAIN, in which a word such as 'today' is gone if it was taken as a time
   */
  static boolean readsClock(SqlText condition, String plan) {
    return callsClock(condition)
        || clockWords(condition)
            .anyMatch(
                word ->
                    occurrences(word, plan) < occurrences(word, condition.text())
                        || plan.contains(word + "'::text)::")
                        || plan.contains(word + "'::cstring"));
  }

  private static long occurrences(String word, String text) {
    return Pattern.compile("\\b" + word + "\\b").matcher(text).results().count();
  }
}
