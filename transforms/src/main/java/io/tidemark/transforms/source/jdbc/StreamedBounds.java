package io.tidemark.transforms.source.jdbc;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds bounds by reading the keys in order, which any database can do. */
record StreamedBounds(
    JdbcDialect dialect, Database database, List<SourceColumn> order, String from) {
  private static final int FETCH_SIZE = 5000;
  private static final int CHECKED_AT_ONCE = 100;

  /** Text whose spelling as a constant depends on a server's settings. */
  static final Pattern UNSAFE = Pattern.compile("[\\\\\\p{Cc}\uFFFD]|^$");

  List<List<String>> every(long rowsPerRange) {
    // Aliases keep ORDER BY from matching an output column instead of a sort column.
    String columns =
        IntStream.range(0, order.size())
            .mapToObj(i -> dialect.select(order.get(i), order.get(i).type()) + " AS tidemark_" + i)
            .collect(joining(", "));
    List<List<String>> bounds = new ArrayList<>();
    long[] sinceBound = {0};
    database.stream(
        "SELECT " + columns + from + " ORDER BY " + String.join(", ", SourceColumn.sqlOf(order)),
        FETCH_SIZE,
        row -> {
          List<String> bound =
              (sinceBound[0]++ >= rowsPerRange && bounds.size() < RangeList.MAX_RANGES)
                  ? constants(row)
                  : null;
          if (bound != null) {
            bounds.add(bound);
            sinceBound[0] = 1;
          }
        });
    List<List<String>> distinct = bounds.stream().distinct().toList();
    return areInOrder(distinct) ? distinct : List.of();
  }

  /** Returns null if the row cannot be a bound. */
  private @Nullable List<String> constants(ResultSet row) throws SQLException {
    List<String> constants = new ArrayList<>();
    for (SourceColumn column : order) {
      Object value = dialect.getter(column, column.type()).get(row, constants.size() + 1);
      Object stored = value == null ? null : JavaValues.toStored(value, column.type());
      if (value == null || stored instanceof JavaValues.Unfit) {
        return null;
      } else if (column.type().isTemporal()) {
        value = JavaValues.of(((Number) requireNonNull(stored)).longValue(), column.type());
      } else if (!(value instanceof Number || value instanceof byte[])
          && UNSAFE.matcher(requireNonNull(JavaValues.text(value))).find()) {
        return null;
      }
      constants.add(dialect.constant(column, value));
    }
    return constants;
  }

  /**
   * Whether the bounds compare in the order in which they sorted. Some text, such as an enum's,
   * does not, and some changes when written as a constant. The ranges would then overlap.
   */
  private boolean areInOrder(List<List<String>> bounds) {
    List<String> columns = SourceColumn.sqlOf(order);
    boolean hasText =
        order.stream().anyMatch(column -> column.type().kind() == ColumnType.Kind.TEXT);
    for (int start = 1; hasText && start < bounds.size(); start += CHECKED_AT_ONCE) {
      List<String> overlaps = new ArrayList<>();
      for (int i = start; i < Math.min(bounds.size(), start + CHECKED_AT_ONCE); i++) {
        overlaps.add(
            requireNonNull(Conditions.between(dialect, columns, bounds.get(i), bounds.get(i - 1))));
      }
      if (database.queryLong("SELECT COUNT(*)" + from + " AND " + Conditions.or(overlaps)) > 0) {
        return false;
      }
    }
    return true;
  }
}
