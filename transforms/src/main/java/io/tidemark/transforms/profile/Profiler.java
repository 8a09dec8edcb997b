package io.tidemark.transforms.profile;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.NamePattern;
import io.tidemark.options.ProfileOptions;
import io.tidemark.options.Suggestions;
import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.EpochTime;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.sink.SourceState;
import io.tidemark.transforms.sink.TargetState;
import io.tidemark.transforms.sql.SqlText;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Measures tables, each with one query. */
public final class Profiler {
  private static final int MAX_GROUPS = 10_000;
  private static final String ROW = "_tidemark_row";

  /** A measure that has no value yet, and the aggregate that gives it. */
  private record Wanted(Measure measure, String sql) {}

  private final @Nullable SqlText filter;
  private final @Nullable SqlText condition;
  private final List<SqlText> groupBy;
  private final List<NamePattern> columns;
  private final List<NamePattern> primaryKeys;

  /** Validates the options, or throws {@link BadOptionException}. */
  public Profiler(ProfileOptions options) {
    this.filter = oneCondition("where", options.getWhere());
    this.condition = oneCondition("condition", options.getCondition());
    this.groupBy = expressions("groupBy", options.getGroupBy());
    this.columns = NamePattern.parseList("columns", options.getColumns());
    this.primaryKeys = NamePattern.parseList("primaryKeys", options.getPrimaryKeys());
  }

  private static List<SqlText> expressions(String option, @Nullable String given) {
    return SqlText.of(option, "SQL", requireNonNullElse(given, ""), SqlText.Syntax.BACKSLASHES)
        .replace("^(where|group\\s+by)\\s", () -> "")
        .items();
  }

  private static @Nullable SqlText oneCondition(String option, @Nullable String given) {
    List<SqlText> items = expressions(option, given);
    if (items.size() > 1) {
      throw new BadOptionException(
          "--%s must be one condition. Join several with AND.".formatted(option));
    }
    return items.isEmpty() ? null : items.get(0);
  }

  /** Returns an expression in parentheses, with the table's partition for {@code __PARTITION__}. */
  private static String forTable(SqlText expression, TableQueries table) {
    return "(" + expression.replace("\\b__PARTITION__\\b", table::partition).text() + ")";
  }

  /** A table's query, which has not run yet. */
  public final class Query {
    private final String name;
    private final TableQueries table;
    private final List<Wanted> wanted = new ArrayList<>();
    private final List<String> groups;
    private final @Nullable String where;
    private final @Nullable String passes;

    private Query(String name, TableQueries table, @Nullable TargetState state) {
      this.name = name;
      this.table = table;
      this.groups = groupBy.stream().map(each -> forTable(each, table)).toList();
      this.where = filter == null ? null : forTable(filter, table);
      this.passes = condition == null ? null : forTable(condition, table);
      want(Metric.ROWS, null, "");
      List<String> given = named(primaryKeys).stream().map(TableQueries.Field::name).toList();
      List<String> key = (given.isEmpty() && state != null) ? storedKey(state) : given;
      if (!key.isEmpty()) {
        want(Metric.DUPLICATE_KEYS, null, table.combined(key.stream().map(this::value).toList()));
      }
      if (passes != null) {
        want(Metric.FAILING, null, ROW + "._tidemark_passes");
      }
      for (TableQueries.Field field : named(columns).isEmpty() ? table.fields() : named(columns)) {
        Stream.of(Metric.values())
            .filter(metric -> metric.isOfColumn() && metric.suits(field.type()))
            .forEachOrdered(metric -> want(metric, field, value(field.name())));
      }
    }

    private List<TableQueries.Field> named(List<NamePattern> names) {
      return names.stream()
          .flatMap(
              each -> each.select(table.fields(), field -> List.of(name, field.name())).stream())
          .distinct()
          .toList();
    }

    private String value(String column) {
      return ROW + "." + table.quote(column);
    }

    private void want(Metric metric, TableQueries.@Nullable Field field, String value) {
      ColumnType type = field == null ? null : field.type();
      ColumnType valueType = (metric == Metric.MIN || metric == Metric.MAX) ? type : null;
      Measure measure = new Measure(metric, field == null ? null : field.name(), valueType, null);
      wanted.add(new Wanted(measure, metric.sql(table, value, type)));
    }

    /** Returns the profile of no rows, which shows what is measured. */
    public Profile empty() {
      return profile(List.of(group(List.of(), new Object[wanted.size()])));
    }

    public Profile run() {
      List<String> aliases =
          IntStream.range(0, groups.size()).mapToObj(i -> "_tidemark_group" + i).toList();
      StringBuilder added = new StringBuilder();
      for (int i = 0; i < groups.size(); i++) {
        added.append(", ").append(groups.get(i)).append(" AS ").append(aliases.get(i));
      }
      added.append(passes == null ? "" : ", " + passes + " AS _tidemark_passes");
      String rows =
          "SELECT %s.*%s FROM %s %s%s"
              .formatted(ROW, added, table.relation(), ROW, where == null ? "" : " WHERE " + where);
      String select =
          Stream.concat(
                  aliases.stream().map(alias -> "CAST(" + alias + " AS STRING)"),
                  wanted.stream().map(Wanted::sql))
              .collect(joining(", "));
      String order = aliases.stream().map(alias -> alias + " NULLS FIRST").collect(joining(", "));
      String grouping =
          " GROUP BY %s ORDER BY %s LIMIT %s"
              .formatted(String.join(", ", aliases), order, MAX_GROUPS + 1);
      String sql =
          "SELECT %s FROM (%s) %s%s".formatted(select, rows, ROW, groups.isEmpty() ? "" : grouping);
      List<Profile.Group> found = new ArrayList<>();
      table.scan(sql, row -> found.add(group(row)));
      if (found.size() > MAX_GROUPS) {
        throw new TidemarkException(
            "--groupBy gives more than %s groups. Group more coarsely, or narrow the rows with --where."
                .formatted(MAX_GROUPS));
      }
      return found.isEmpty() ? empty() : profile(found);
    }

    private Profile profile(List<Profile.Group> found) {
      return new Profile(name, groupBy.stream().map(SqlText::text).toList(), found);
    }

    /** Takes a row of the result: the values of the grouping, and then the aggregates. */
    private Profile.Group group(@Nullable Object[] row) {
      List<@Nullable String> values =
          Stream.of(row).limit(groups.size()).map(value -> Objects.toString(value, null)).toList();
      return group(values, Arrays.copyOfRange(row, groups.size(), row.length));
    }

    private Profile.Group group(List<@Nullable String> values, @Nullable Object[] results) {
      long rows = results[0] instanceof Number count ? count.longValue() : 0;
      List<Measure> measures = new ArrayList<>();
      for (int i = 0; i < wanted.size(); i++) {
        Measure measure = wanted.get(i).measure();
        String value = text(measure, results[i], rows);
        measures.add(new Measure(measure.metric(), measure.column(), measure.type(), value));
      }
      return new Profile.Group(values, measures);
    }
  }

  /** Prepares the query of a table, or throws {@link BadOptionException}. */
  public Query prepare(String name, TableQueries table, @Nullable TargetState state) {
    return new Query(name, table, state);
  }

  /** Fails if an option names a column that none of the tables has. */
  public void requireColumnsIn(List<Query> queries) {
    for (NamePattern name : Stream.concat(columns.stream(), primaryKeys.stream()).toList()) {
      if (queries.stream().allMatch(query -> query.named(List.of(name)).isEmpty())) {
        String option = columns.contains(name) ? "columns" : "primaryKeys";
        List<String> known =
            queries.stream()
                .flatMap(query -> query.table.fields().stream())
                .map(TableQueries.Field::name)
                .toList();
        String suggestion = Suggestions.didYouMean(name.simpleName(), known);
        throw new BadOptionException(
            "--%s: there is no column %s.%s".formatted(option, name, suggestion));
      }
    }
  }

  /**
   * Returns the columns that are unique in a table that Tidemark wrote. In a history, a key is
   * unique only within one run.
   */
  private static List<String> storedKey(TargetState state) {
    TableSchema schema = state.schema();
    if (schema == null
        || state.sources().values().stream().anyMatch(source -> source.key().isEmpty())) {
      return List.of();
    }
    List<Column> key = new ArrayList<>();
    state.sources().values().forEach(source -> key.addAll(schema.forSources(source.key())));
    if (schema.namesSources()) {
      key.add(Column.SOURCE_TABLE);
    }
    if (state.sources().values().stream().anyMatch(SourceState::hasVersions)) {
      key.add(Column.EXTRACTED_AT);
    }
    return key.stream().map(Column::name).distinct().toList();
  }

  private static @Nullable String text(Measure measure, @Nullable Object result, long rows) {
    if (measure.metric().isShare()) {
      if (rows == 0) {
        return "0";
      }
      BigDecimal count = new BigDecimal(String.valueOf(result));
      return plain(count.divide(BigDecimal.valueOf(rows), MathContext.DECIMAL64));
    }
    if (!(result instanceof Number number)) {
      return (result == null && !measure.metric().isOfColumn())
          ? "0"
          : Objects.toString(result, null);
    }
    ColumnType type = measure.type();
    if (type != null && !type.isNumber()) {
      return EpochTime.format(type, number.longValue());
    }
    return Double.isFinite(number.doubleValue())
        ? plain(new BigDecimal(number.toString()))
        : number.toString();
  }

  private static String plain(BigDecimal number) {
    return number.stripTrailingZeros().toPlainString();
  }
}
