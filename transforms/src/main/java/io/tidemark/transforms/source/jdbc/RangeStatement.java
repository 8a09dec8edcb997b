package io.tidemark.transforms.source.jdbc;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.sql.SqlText;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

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
                .map(dialect::parameterOf)
                .noneMatch(Objects::isNull);
    SourceTable source = table.spec().table();
    Placeholders placeholders = new Placeholders();
    String condition = null;
    if (split) {
      List<SourceColumn> order = spans.get(0).columns().stream().map(source::column).toList();
      condition = placeholders.within(dialect, order, bounds.get(0));
    }
    Range first = ranges.get(0);
    String on = placeholders.flag(range -> true);
    String select =
        "SELECT "
            + selectList.formatted(tableSql.columns(table, 0))
            + tableSql.from(source.parts().get(0), "", on, condition, first.filter());

    // JDBC takes a doubled question mark for an operator, such as that of jsonb.
    SqlText text = SqlText.of("query", "one query", select, dialect.syntax());
    Matcher marks = placeholders.pattern().matcher(text.replace("\\?", () -> "??").text());
    List<Function<Range, Serializable>> inOrder = marks.results().map(placeholders::value).toList();
    List<Parameters> parameters = new ArrayList<>();
    for (Range range : split ? ranges : List.of(first)) {
      List<Serializable> values = inOrder.stream().map(value -> value.apply(range)).toList();
      parameters.add(new Parameters(values, range.bytes()));
    }
    List<Serializable> off = new ArrayList<>(parameters.get(0).values());
    off.set(0, 0);
    return new RangeStatement(
        marks.replaceAll("?") + dialect.planForValues(), parameters, new Parameters(off, 0));
  }

  /**
   * Marks the places of parameters in SQL, since a comparison of several columns can repeat one.
   */
  private static final class Placeholders {
    private final List<Function<Range, Serializable>> values = new ArrayList<>();
    private final String prefix = "p" + UUID.randomUUID().toString().replace("-", "") + "_";

    Pattern pattern() {
      return Pattern.compile(prefix + "(\\d+)");
    }

    Function<Range, Serializable> value(MatchResult mark) {
      return values.get(Integer.parseInt(mark.group(1)));
    }

    String add(Function<Range, Serializable> value) {
      values.add(value);
      return prefix + (values.size() - 1);
    }

    String flag(Predicate<Range> test) {
      return add(range -> test.test(range) ? 1 : 0) + " = 1";
    }

    /** An open end gets some other bound as its value, because a NULL would need a type. */
    List<String> marks(
        Dialect dialect, Function<Range, Optional<List<String>>> end, List<String> anyBound) {
      List<String> marks = new ArrayList<>();
      for (int i = 0; i < anyBound.size(); i++) {
        int column = i;
        Function<Range, String> constant = range -> end.apply(range).orElse(anyBound).get(column);
        marks.add(add(range -> requireNonNull(dialect.parameterOf(constant.apply(range)))));
      }
      return marks;
    }

    String within(Dialect dialect, List<SourceColumn> order, List<String> anyBound) {
      Function<Range, Optional<List<String>>> lower =
          range -> Optional.ofNullable(range.span()).map(Range.Span::lower);
      Function<Range, Optional<List<String>>> upper =
          range -> Optional.ofNullable(range.span()).map(Range.Span::upper);
      List<String> columns = SourceColumn.sqlOf(order);
      String from = Conditions.between(dialect, columns, marks(dialect, lower, anyBound), null);
      String below = Conditions.between(dialect, columns, null, marks(dialect, upper, anyBound));
      String openStart = flag(range -> lower.apply(range).isEmpty());
      String openEnd = flag(range -> upper.apply(range).isEmpty());
      String between = "(%s OR %s) AND (%s OR %s)".formatted(openStart, from, openEnd, below);
      List<String> nullable =
          SourceColumn.sqlOf(order.stream().filter(column -> !column.notNull()).toList());
      if (nullable.isEmpty()) {
        return between;
      }
      String ofValues =
          flag(range -> range.span() != null) + " AND " + Conditions.notNull(nullable);
      String ofNulls = flag(range -> range.span() == null) + " AND " + dialect.anyIsNull(nullable);
      return "(%s AND %s OR %s)".formatted(ofValues, between, ofNulls);
    }
  }
}
