package io.tidemark.transforms.sql;

import io.tidemark.options.BadOptionException;
import java.util.regex.Matcher;

/** Checks and unwraps a SELECT that a user has pasted from another tool. */
public final class SelectText {
  private static final String WRITES =
      "\\b(insert\\s+into|delete\\s+from|merge\\s+into|update\\s+\\S+\\s+set|for\\s+(update|share)|into\\s+(out|dump)file)\\b";

  private SelectText() {}

  /** Returns the bare query, or throws {@link BadOptionException}. */
  public static SqlText of(String option, String given, SqlText.Syntax syntax) {
    SqlText text =
        SqlText.of(option, "one SQL query", given, syntax)
            .replace("\\$CONDITIONS\\b", () -> "(1 = 1)");
    if (syntax == SqlText.Syntax.POSTGRES) {
      // A query from a JDBC prepared statement writes PostgreSQL's ? operator as ??.
      text = text.replace("\\?\\?", () -> "?");
    }
    // Spark takes a query in parentheses, with a name after it.
    Matcher wrapped = text.outerMatcher("\\(( *)\\)\\s*(?:as\\s+)?(?:" + SqlText.NAME + ")?");
    SqlText sql = wrapped.matches() ? text.slice(wrapped, 1) : text;
    if (!sql.has("^[(\\s]*(select|with|values|table|from)\\b") || sql.has(WRITES)) {
      throw new BadOptionException(
          "--%s must be a SELECT that writes and locks nothing: %s".formatted(option, given));
    }
    return sql;
  }
}
