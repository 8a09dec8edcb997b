package io.tidemark.transforms.source.jdbc;

import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.sql.SqlText;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Judges whether users' SQL can give another result although no row that it reads was written. Such
 * SQL cannot be read incrementally. Anything that the judge does not know counts as unsafe.
 */
public abstract class SqlJudge {
  private static final String CLOCK =
      "\\b(current_(date|time|timestamp)|local(time|timestamp)|sys(date|timestamp)|utc_(date|time|timestamp))\\b"
          + "|\\b(now|timeofday|(clock|statement|transaction)_timestamp|cur(date|time)|get(utc)?date|sys(utc)?datetime(offset)?)\\s*\\("
          + "|\\bunix_timestamp\\s*\\(\\s*\\)|\\bage\\s*\\([^,()]*(\\([^()]*\\)[^,()]*)*+\\)";
  private static final Pattern CLOCK_LITERAL =
      Pattern.compile("(?i)'\\s*(now|today|yesterday|tomorrow)\\b[^']*'");
  private static final String SESSION =
      "\\b((current|session|system)_user|current_(role|schema|catalog)|user|nextval|currval|next\\s+value)\\b";
  private static final String SUBQUERY = "\\b(select|table)\\b";

  /** Whether every function, operator and cast in the SQL depends on its arguments alone. */
  protected abstract boolean callsOnlyPureCode(SqlText sql);

  /** Whether each name in an expression is known, so that none can be a hidden function call. */
  protected boolean knowsEveryName(SqlText expression, SourceTable table) {
    return true;
  }

  /** Whether an expression on a table's row may depend on anything but that row. */
  public final boolean readsMoreThanItsRow(SqlText expression, SourceTable table) {
    return hasSubquery(expression)
        || !knowsEveryName(expression, table)
        || readsMoreThanItsTables(expression);
  }

  /** Whether a query may depend on anything but the tables that it names. */
  final boolean readsMoreThanItsTables(SqlText sql) {
    return callsClock(sql)
        || clockWords(sql).findAny().isPresent()
        || sql.has(SESSION)
        || !callsOnlyPureCode(sql);
  }

  public static boolean hasSubquery(SqlText expression) {
    return expression.has(SUBQUERY);
  }

  /** Whether the SQL surely reads the clock. */
  public static boolean callsClock(SqlText sql) {
    return sql.has(CLOCK);
  }

  /** Returns the words, such as today, that start a string literal and may be read as a time. */
  public static Stream<String> clockWords(SqlText sql) {
    return CLOCK_LITERAL.matcher(sql.text()).results().map(literal -> literal.group(1));
  }

  /** Returns each match of a pattern's first group in the code, in lower case. */
  protected static Stream<String> found(SqlText sql, String regex) {
    return sql.matcher(regex).results().map(match -> match.group(1).toLowerCase(Locale.ROOT));
  }
}
