package io.tidemark.transforms.profile;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.BadOptionException;
import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.sql.SqlText;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The SQL that users give to filter, group and test rows. */
final class Expressions {
  private Expressions() {}

  static List<SqlText> split(String option, @Nullable String given) {
    return SqlText.of(option, "SQL", requireNonNullElse(given, ""), SqlText.Syntax.BACKSLASHES)
        .replace("^(where|group\\s+by)\\s", () -> "")
        .items();
  }

  static @Nullable SqlText one(String option, @Nullable String given) {
    List<SqlText> items = split(option, given);
    if (items.size() > 1) {
      throw new BadOptionException(
          "--%s must be one condition. Join several with AND.".formatted(option));
    }
    return items.isEmpty() ? null : items.get(0);
  }

  /**
   * Returns an expression in parentheses, with {@code __PARTITION__} replaced by the table's
   * partition.
   */
  static String forTable(SqlText expression, TableQueries table) {
    return "(" + expression.replace("\\b__PARTITION__\\b", table::partition).text() + ")";
  }
}
