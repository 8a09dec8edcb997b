package io.tidemark.transforms.source.jdbc;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.TableSettings;
import io.tidemark.options.WriteMode;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sql.SqlText;
import org.jspecify.annotations.Nullable;

/** The user's {@code --where}, checked to be one condition. */
public record UserCondition(SqlText condition) {
  public static final String READS_MORE = "--where depends on more than the row itself";

  public static @Nullable UserCondition of(TableSettings settings, Dialect dialect) {
    return settings.where() == null
        ? null
        : new UserCondition(
            SqlText.of("where", "one SQL condition", settings.where(), dialect.syntax())
                .replace("^where\\s", () -> ""));
  }

  /** Returns the condition in a form that can stand beside others. */
  public String sql() {
    return "(" + condition.text() + ")";
  }

  /** Refuses a condition that reads the clock where that would lose rows. */
  public static void requireClockIsHarmless(TableSpec spec) {
    if (spec.mode() == WriteMode.APPEND) {
      throw new BadOptionException(
          "--where depends on the clock, so rows would come to match it without being updated, and"
              + " an appended table would miss them. Use a fixed date, --lastUpdated, or another"
              + " --writeMode.");
    }
  }

  public BadOptionException doesNotWork(SourceTable table, TidemarkException cause) {
    return new BadOptionException(
        "--where does not work on %s: %s".formatted(table.label(), cause.failure().message()));
  }
}
