package io.tidemark.transforms.source.jdbc;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.sql.SqlText;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One query with parameters that reads any range of a table, for {@code JdbcIO.readAll}. For a key
 * {@code id} that is never NULL its condition is {@code ? = 1 AND (? = 1 OR id >= ?) AND (? = 1 OR
 * id < ?)}: a flag turns the query on, and one makes each end open.
 *
 * @param ranges the parameters of each range
 * @param noRows parameters that select nothing
 */
public record RangeStatement(String sql, List<Parameters> ranges, Parameters noRows) {
  /** The values of the question marks, and the size of the range that they select. */
  public record Parameters(List<Serializable> values, long bytes) implements Serializable {}

  /**
   * Describes the ranges of a table with one part. If their bounds cannot be parameters, it
   * describes one range with all their rows.
   *
   * @param selectList a format for the select list, given the columns
   */
  public static RangeStatement of(
      TableSql tableSql, TablePlan table, List<Range> ranges, String selectList) {
    Dialect dialect = tableSql.dialect;
    List<Range.Span> spans = ranges.stream().map(Range::span).filter(Objects::nonNull).toList();
    List<List<String>> bounds =
        spans.stream().map(Range.Span::lower).filter(Objects::nonNull).toList();
    boolean split =
        !bounds.isEmpty()
            && bounds.stream()
                .flatMap(List::stream)
                .allMatch(constant -> dialect.parameterOf(constant) != null);
    Placeholders placeholders = new Placeholders();
    String condition =
        split
            ? placeholders.within(
                dialect,
                spans.get(0).columns().stream().map(table.spec().table()::column).toList(),
                bounds.get(0))
            : null;
    Range first = ranges.get(0);
    String on = placeholders.flag(range -> true);
    String select =
        "SELECT "
            + selectList.formatted(tableSql.columns(table, 0))
            + tableSql.from(table.spec().table().parts().get(0), "", on, condition, first.filter());

    // JDBC takes a doubled question mark for an operator, such as that of jsonb.
    Matcher marks =
        placeholders
            .pattern()
            .matcher(
                SqlText.of("query", "one query", select, dialect.syntax())
                    .replace("\\?", () -> "??")
                    .text());
    List<Function<Range, Serializable>> inOrder =
        marks
            .results()
            .map(mark -> placeholders.values.get(Integer.parseInt(mark.group(1))))
            .toList();
    List<Parameters> parameters =
        (split ? ranges : List.of(first))
            .stream()
                .map(
                    range ->
                        new Parameters(
                            inOrder.stream().map(value -> value.apply(range)).toList(),
                            range.bytes()))
                .toList();
    List<Serializable> off = new ArrayList<>(parameters.get(0).values());
    off.set(0, 0);
    return new RangeStatement(
        marks.replaceAll("?") + dialect.planForValues(), parameters, new Parameters(off, 0));
  }

  /**
   * Marks the places of parameters in SQL, since a comparison of several columns can repeat one.
   */
  private static final class Placeholders {
    final List<Function<Range, Serializable>> values = new ArrayList<>();
    private final String prefix = "p" + UUID.randomUUID().toString().replace("-", "") + "_";

    Pattern pattern() {
      return Pattern.compile(prefix + "(\\d+)");
    }

    String add(Function<Range, Serializable> value) {
      values.add(value);
      return prefix + (values.size() - 1);
    }

    String flag(Predicate<Range> test) {
      return add(range -> test.test(range) ? 1 : 0) + " = 1";
    }

    /** An open end gets some other bound as its value, because a NULL would need a type. */
    String within(Dialect dialect, List<SourceColumn> order, List<String> anyBound) {
      List<String> tests = new ArrayList<>();
      for (Function<Range.Span, @Nullable List<String>> end :
          List.<Function<Range.Span, @Nullable List<String>>>of(
              Range.Span::lower, Range.Span::upper)) {
        Function<Range, Optional<List<String>>> bound =
            range -> Optional.ofNullable(range.span()).map(end);
        List<String> marks =
            IntStream.range(0, order.size())
                .mapToObj(
                    i ->
                        add(
                            range ->
                                requireNonNull(
                                    dialect.parameterOf(
                                        bound.apply(range).orElse(anyBound).get(i)))))
                .toList();
        String comparison =
            Conditions.between(
                dialect,
                SourceColumn.sqlOf(order),
                tests.isEmpty() ? marks : null,
                tests.isEmpty() ? null : marks);
        tests.add("(%s OR %s)".formatted(flag(range -> bound.apply(range).isEmpty()), comparison));
      }
      String between = String.join(" AND ", tests);
      List<String> nullable =
          SourceColumn.sqlOf(order.stream().filter(column -> !column.notNull()).toList());
      return nullable.isEmpty()
          ? between
          : "(%s AND %s AND %s OR %s AND %s)"
              .formatted(
                  flag(range -> range.span() != null),
                  Conditions.notNull(nullable),
                  between,
                  flag(range -> range.span() == null),
                  dialect.anyIsNull(nullable));
    }
  }
}
