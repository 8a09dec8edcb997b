package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.TableSettings;
import io.tidemark.transforms.change.Filter;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.schema.Stamp;
import io.tidemark.transforms.source.jdbc.Conditions;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The SQL that selects a table's rows. */
final class TableSql {
  private final TablePlan table;
  private final @Nullable String userCondition;

  TableSql(TablePlan table, TableSettings settings) {
    this.table = table;
    this.userCondition = UserCondition.sql(settings);
  }

  static String literal(Stamp stamp, long value) {
    return stamp.type().isTemporal() ? POSTGRES.literal(stamp.format(value)) : Long.toString(value);
  }

  String select(Range range) {
    String columns =
        table.fields().stream()
            .map(
                field ->
                    Wire.of(table.spec().table().column(field.column()), field.type()).expression())
            .collect(joining(", "));
    return "SELECT "
        + columns
        + from(table.spec().table().parts().get(range.part()), "", range.bounds(), range.filter());
  }

  /** Returns FROM and WHERE clauses for the rows of a part that the user wants. */
  String from(SourceTable.Part part, String sampling, @Nullable String... conditions) {
    return " FROM "
        + part.from()
        + sampling
        + Conditions.where(part.condition(), userCondition, Conditions.and(conditions));
  }

  /** Returns the condition for the rows of a part that a filter selects, or null for all. */
  @Nullable String condition(@Nullable Filter filter, SourceTable.Part part) {
    if (filter == null) {
      return null;
    }
    List<String> whole = part.members().stream().filter(filter.wholeMembers()::contains).toList();
    // Without pages there is no tableoid to tell the members apart.
    if (!whole.isEmpty() && (whole.equals(part.members()) || part.storage() == null)) {
      return null;
    }
    List<String> tests = stampTests(filter);
    if (filter.writtenSince() != null) {
      // Ages, unlike ids, keep their order across a wraparound. The lower bound leaves out frozen
      // rows whose old id now looks like a future one.
      tests.add(
          "age(xmin) BETWEEN 0 AND age('%s'::xid)".formatted(filter.writtenSince() & 0xFFFFFFFFL));
    }
    if (!whole.isEmpty()) {
      tests.add("tableoid IN (" + String.join(",", whole) + ")");
    }
    return Conditions.or(tests);
  }

  List<String> stampTests(Filter filter) {
    List<String> tests = new ArrayList<>();
    Stamp stamp = table.spec().stamp();
    if (stamp != null && filter.from() != null) {
      String column = POSTGRES.quote(stamp.column());
      tests.add(column + (filter.inclusive() ? " >= " : " > ") + literal(stamp, filter.from()));
      if (filter.inclusive() && !table.spec().table().column(stamp.column()).notNull()) {
        tests.add(column + " IS NULL");
      }
    }
    return tests;
  }
}
