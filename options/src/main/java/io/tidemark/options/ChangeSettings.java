package io.tidemark.options;

import static java.util.Objects.requireNonNullElse;

import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * How changes are found and stored. See {@link ChangeOptions}.
 *
 * @param lastUpdated still text, like the offset: its meaning depends on each table's column
 * @param writeMode null when each table's last-updated column decides
 * @param guardEvery zero for every run, null for never
 */
public record ChangeSettings(
    List<NamePattern> lastUpdatedColumns,
    @Nullable String lastUpdated,
    @Nullable String lastUpdatedOffset,
    boolean forceFullLoad,
    @Nullable WriteMode writeMode,
    @Nullable Duration guardEvery)
    implements Serializable {

  static ChangeSettings from(ChangeOptions options) {
    ChangeSettings settings =
        new ChangeSettings(
            NamePattern.parseList("lastUpdatedColumn", options.getLastUpdatedColumn()),
            OptionText.optional(options.getLastUpdated()),
            OptionText.optional(options.getLastUpdatedOffset()),
            Boolean.TRUE.equals(options.getForceFullLoad()),
            OptionText.choice("writeMode", options.getWriteMode(), WriteMode.class),
            guardEvery(requireNonNullElse(OptionText.optional(options.getGuardEvery()), "run")));
    if (settings.lastUpdatedColumns.isEmpty()
        && (settings.lastUpdated != null || settings.lastUpdatedOffset != null)) {
      throw new BadOptionException(
          "--lastUpdated and --lastUpdatedOffset need --lastUpdatedColumn. Name the column, or"
              + " leave them out.");
    }
    if (settings.forceFullLoad && settings.lastUpdated != null) {
      throw new BadOptionException(
          "--forceFullLoad reads every row and --lastUpdated only some. Give one of them.");
    }
    return settings;
  }

  /** Whether rows' own transaction ids are consulted, on tables that have them. */
  public boolean usesGuard() {
    return guardEvery != null;
  }

  private static @Nullable Duration guardEvery(String value) {
    return switch (value.toLowerCase(Locale.ROOT)) {
      case "run" -> Duration.ZERO;
      case "never" -> null;
      default -> OptionText.duration("guardEvery", value);
    };
  }
}
