package io.tidemark.transforms.source.jdbc;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds SQL conditions. Null stands for a condition that every row meets. */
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

  public static String notNull(List<String> columns) {
    return columns.stream().map(column -> column + " IS NOT NULL").collect(joining(" AND "));
  }

  /**
   * Returns the condition for rows from a lower bound up to, but not including, an upper bound. A
   * bound is a list of SQL constants, or null for an open end.
   */
  public static @Nullable String between(
      Dialect dialect,
      List<String> columns,
      @Nullable List<String> lower,
      @Nullable List<String> upper) {
    if (lower != null && upper != null && columns.size() > 1 && lower.get(0).equals(upper.get(0))) {
      // An index scan for a row comparison runs on to the end of the first column's value.
      return and(
          columns.get(0) + " = " + lower.get(0),
          between(dialect, rest(columns), rest(lower), rest(upper)));
    }
    return and(
        lower == null ? null : compare(dialect, columns, ">=", lower),
        upper == null ? null : compare(dialect, columns, "<", upper));
  }

  private static String compare(
      Dialect dialect, List<String> columns, String operator, List<String> bound) {
    if (columns.size() == 1 || dialect.comparesRows()) {
      return row(columns) + " " + operator + " " + row(bound);
    }
    String further = compare(dialect, rest(columns), operator, rest(bound));
    return "(%1$s %2$s %3$s OR %1$s = %3$s AND %4$s)"
        .formatted(columns.get(0), operator.charAt(0), bound.get(0), further);
  }

  private static List<String> rest(List<String> items) {
    return items.subList(1, items.size());
  }

  private static String row(List<String> items) {
    return items.size() == 1 ? items.get(0) : "(" + String.join(", ", items) + ")";
  }
}
