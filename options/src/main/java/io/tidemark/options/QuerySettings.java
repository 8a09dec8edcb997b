package io.tidemark.options;

import java.io.Serializable;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A query and how it is split into ranges. See {@link QueryOptions}. */
public record QuerySettings(
    String text,
    String targetName,
    @Nullable NamePattern splitBy,
    @Nullable Integer ranges,
    @Nullable String boundQuery,
    @Nullable String countQuery)
    implements Serializable {
  private static final int MAX_RANGES = 10_000;

  /** Returns null if there is no query. */
  static @Nullable QuerySettings from(QueryOptions options) {
    String text = OptionText.optional(options.getQuery());
    String splitBy = OptionText.optional(options.getSplitByColumn());
    String boundQuery = OptionText.optional(options.getBoundQuery());
    String countQuery = OptionText.optional(options.getCountQuery());
    if (text == null) {
      if (Stream.of(
              OptionText.optional(options.getTargetName()),
              splitBy,
              options.getNumMappers(),
              boundQuery,
              countQuery)
          .anyMatch(Objects::nonNull)) {
        throw new BadOptionException(
            "--targetName, --splitByColumn, --numMappers, --boundQuery and --countQuery apply only"
                + " to --query. Tables are split by their keys, and named by --targetNames.");
      }
      return null;
    }
    if (boundQuery != null && splitBy == null) {
      throw new BadOptionException("--boundQuery needs --splitByColumn.");
    }
    return new QuerySettings(
        text,
        OptionText.required("targetName", options.getTargetName(), "open_orders"),
        splitBy == null ? null : NamePattern.parse("splitByColumn", splitBy),
        OptionText.within("numMappers", options.getNumMappers(), 1, MAX_RANGES),
        boundQuery,
        countQuery);
  }
}
