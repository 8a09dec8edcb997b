package io.tidemark.transforms.source.jdbc;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.TableSettings;
import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.incremental.Filter;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.Cursor;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.schema.TableSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The SQL that selects a table's rows. */
public final class TableSql {
  final Dialect dialect;
  private final TableSpec spec;
  private final @Nullable String userCondition;

  public TableSql(Dialect dialect, TableSpec spec, TableSettings settings) {
    UserCondition condition = UserCondition.of(settings, dialect);
    this.dialect = dialect;
    this.spec = spec;
    this.userCondition = condition == null ? null : condition.sql();
  }

  public String select(TablePlan table, Range range) {
    return "SELECT "
        + columns(table, range.rowsBefore())
        + from(spec.table().parts().get(range.part()), "", range.bounds(), range.filter());
  }

  String columns(TablePlan table, long rowsBefore) {
    SourceTable.Query query = spec.table().query();
    List<String> columns = new ArrayList<>();
    for (TablePlan.Field field : table.fields()) {
      SourceColumn column = spec.table().column(field.column());
      if (query != null && column.name().equals(query.numbering())) {
        column = column.as("(" + column.sql() + " + " + rowsBefore + ")");
      }
      columns.add(dialect.select(column, field.type()));
    }
    return String.join(", ", columns);
  }

  /** Returns FROM and WHERE clauses for the rows of a part that the user wants. */
  public String from(SourceTable.Part part, String sampling, @Nullable String... conditions) {
    return " FROM "
        + part.from()
        + sampling
        + Conditions.where(part.condition(), userCondition, Conditions.and(conditions));
  }

  /** Returns the condition for the rows of a part that a filter selects, or null for all. */
  public @Nullable String condition(@Nullable Filter filter, SourceTable.Part part) {
    if (filter == null) {
      return null;
    }
    List<String> whole = part.members().stream().filter(filter.wholeMembers()::contains).toList();
    // Without pages there is nothing to tell the members apart by.
    if (!whole.isEmpty() && (whole.equals(part.members()) || part.storage() == null)) {
      return null;
    }
    List<String> tests = cursorTests(filter);
    tests.addAll(dialect.guardTests(spec.table(), filter, whole));
    return Conditions.or(tests);
  }

  public List<String> cursorTests(Filter filter) {
    List<String> tests = new ArrayList<>();
    if (spec.cursor() != null && filter.from() != null) {
      tests.add(cursorIs(filter.inclusive() ? ">=" : ">", filter.from()));
      if (filter.inclusive()) {
        Optional.ofNullable(dialect.isMissing(cursorColumn())).ifPresent(tests::add);
      }
    }
    return tests;
  }

  public String count(SourceTable.Part part, @Nullable Filter filter) {
    return "SELECT " + dialect.countOfRows() + from(part, "", condition(filter, part));
  }

  /** Returns the query for a part's largest last-updated value that is surely not in the future. */
  public String newestCursorValue(SourceTable.Part part, long clock, ColumnType readAs) {
    Cursor cursor = requireNonNull(spec.cursor());
    SourceColumn column = cursorColumn();
    String present =
        cursor.type().isTemporal() ? cursorIs("<=", cursor.surelyPresent(clock)) : null;
    String newest = dialect.select(column.as("MAX(" + column.sql() + ")"), readAs);
    return "SELECT " + newest + from(part, "", present);
  }

  private String cursorIs(String operator, long value) {
    Cursor cursor = requireNonNull(spec.cursor());
    Object plain =
        !cursor.type().isTemporal()
            ? Long.valueOf(value)
            : cursor.fine() ? Cursor.instantOfTicks(value) : JavaValues.of(value, cursor.type());
    return cursorColumn().sql() + " " + operator + " " + dialect.constant(cursorColumn(), plain);
  }

  private SourceColumn cursorColumn() {
    return spec.table().column(requireNonNull(spec.cursor()).column());
  }
}
