package io.tidemark.transforms.source.jdbc;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds SQL conditions. Null stands for one that every row meets. */
public final class Conditions {
  private Conditions() {}

  public static @Nullable String and(@Nullable String... conditions) {
    String all = Stream.of(conditions).filter(Objects::nonNull).collect(joining(" AND "));
    return all.isEmpty() ? null : all;
  }

  /** Returns a WHERE clause with a leading space, or nothing. */
  public static String where(@Nullable String... conditions) {
    String all = and(conditions);
    return all == null ? "" : " WHERE " + all;
  }

  public static String or(List<String> conditions) {
    return conditions.size() == 1 ? conditions.get(0) : "(" + String.join(" OR ", conditions) + ")";
  }

  /** Returns the rows from one bound up to, but without, another. A null bound is an open end. */
  public static @Nullable String between(
      Dialect dialect,
      List<String> columns,
      @Nullable List<String> lower,
      @Nullable List<String> upper) {
    if (lower != null && upper != null && columns.size() > 1 && lower.get(0).equals(upper.get(0))) {
      // An index scan for a row comparison runs on to the end of the first column's value.
      int size = columns.size();
      return and(
          columns.get(0) + " = " + dialect.literal(lower.get(0)),
          between(
              dialect, columns.subList(1, size), lower.subList(1, size), upper.subList(1, size)));
    }
    return and(compare(dialect, columns, ">=", lower), compare(dialect, columns, "<", upper));
  }

  private static @Nullable String compare(
      Dialect dialect, List<String> columns, String operator, @Nullable List<String> bound) {
    return bound == null
        ? null
        : row(columns) + " " + operator + " " + row(bound.stream().map(dialect::literal).toList());
  }

  private static String row(List<String> items) {
    return items.size() == 1 ? items.get(0) : "(" + String.join(", ", items) + ")";
  }
}
