package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Conditions;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.TableSql;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Estimates how much of a part a run will read, and how its rows are spread over pages. */
record Estimates(Database database, TablePlan table, TableSql sql) {
  /** Enough pages for a few percent of error on the size of a range. */
  private static final long MIN_SAMPLE_PAGES = 1500;

  private static final long MAX_SAMPLE_PAGES = 20_000;
  private static final long SAMPLED_ROWS_PER_PAGE = 4;
  private static final int FIELD_BYTES = 4;
  private static final Pattern PLAN_LINE =
      Pattern.compile("\\.\\.([\\d.]+) rows=(\\d+) width=(\\d+)\\)");

  /** A sampled row: its key as literals, where it lies, and its size. */
  record Row(List<String> key, long page, long bytes) {}

  /** An estimate, with the rows behind it in key order, if any were sampled. */
  record Estimate(long rows, long bytes, List<Row> sample) {
    /** Whether neighbours in key order share pages, so that a key range reads few of them. */
    boolean followsPages() {
      long pages = sample.stream().mapToLong(Row::page).distinct().count();
      long stays =
          IntStream.range(1, sample.size())
              .filter(i -> sample.get(i).page() == sample.get(i - 1).page())
              .count();
      return stays * 2 >= sample.size() - pages;
    }
  }

  private record Cost(double total, long rows, long width) {}

  /** Samples the pages of a part, in the order of the given columns. */
  Estimate sample(SourceTable.Part part, @Nullable String filter, List<SourceColumn> columns) {
    return sample(part, filter, columns, MIN_SAMPLE_PAGES);
  }

  /** The same with only enough pages to tell few rows from many. */
  Estimate sampleRoughly(SourceTable.Part part, String filter, List<SourceColumn> columns) {
    return sample(part, filter, columns, MIN_SAMPLE_PAGES / 10);
  }

  private Estimate sample(
      SourceTable.Part part, @Nullable String filter, List<SourceColumn> columns, long leastPages) {
    List<String> order = SourceColumn.sqlOf(columns);
    long pages = Math.min(MAX_SAMPLE_PAGES, Math.max(leastPages, part.pages() / 500));
    double pageShare = Math.min(1, (double) pages / Math.max(1, part.pages()));
    long oneIn = Math.max(1, Math.round(part.rows() * pageShare / (pages * SAMPLED_ROWS_PER_PAGE)));
    // Unless a sort column is qualified, an output column of the same name would take its place.
    String qualifier = POSTGRES.quote(table.spec().table().name()) + ".";
    String orderBy =
        columns.stream()
            .map(column -> (column.isExtra() ? "" : qualifier) + column.sql())
            .collect(joining(", "));
    String sampling =
        String.format(Locale.ROOT, " TABLESAMPLE SYSTEM (%.9f) REPEATABLE (0)", pageShare * 100);
    String thinned = "hashtext(ctid::text) % " + oneIn + " = 0";
    String from = sql.from(part, sampling, filter, Conditions.notNull(order), thinned);
    String query =
        "SELECT ctid, %s, %s%s ORDER BY %s".formatted(rowBytes(), texts(order), from, orderBy);
    List<Row> rows = database.query(query, row -> sampled(row, order.size()));
    double scale = oneIn / pageShare;
    return new Estimate(
        Math.round(rows.size() * scale),
        Math.round(rows.stream().mapToLong(Row::bytes).sum() * scale),
        rows);
  }

  private static Row sampled(ResultSet row, int keyColumns) throws SQLException {
    String ctid = row.getString(1);
    long page = Long.parseLong(ctid, 1, ctid.indexOf(','), 10);
    return new Row(key(row, 3, keyColumns), page, row.getLong(2));
  }

  /** Asks the planner, for what has no pages to sample. */
  Estimate explain(SourceTable.Part part, @Nullable String filter) {
    Cost cost = cost(part, filter);
    return new Estimate(
        cost.rows(),
        cost.rows() * (cost.width() + (long) FIELD_BYTES * table.fields().size()),
        List.of());
  }

  /** Whether a condition on the key reaches an index. If not, every range would cost all rows. */
  boolean isIndexed(SourceTable.Part part, List<SourceColumn> key) {
    String from = " FROM " + part.from() + Conditions.where(part.condition());
    String oneKey =
        key.stream()
            .map(column -> "%1$s = (SELECT %1$s%2$s LIMIT 1)".formatted(column.sql(), from))
            .collect(joining(" AND "));
    return cost(part, oneKey).total() * 10 < cost(part, null).total();
  }

  /** Whether the planner finds the rows of a condition without reading them all. */
  boolean avoidsScan(SourceTable.Part part, String condition) {
    return cost(part, condition).total() < cost(part, null).total();
  }

  private Cost cost(SourceTable.Part part, @Nullable String condition) {
    String columns =
        table.fields().stream()
            .map(field -> table.spec().table().column(field.column()).sql())
            .collect(joining(", "));
    Matcher line =
        PLAN_LINE.matcher(
            database.queryText("EXPLAIN SELECT " + columns + sql.from(part, "", condition)));
    return line.find()
        ? new Cost(
            Double.parseDouble(line.group(1)),
            (long) Double.parseDouble(line.group(2)),
            Long.parseLong(line.group(3)))
        : new Cost(0, 0, 0);
  }

  /** Returns SQL for a row's size, which fetches no value that is stored out of line. */
  private String rowBytes() {
    long fixed = 0;
    List<String> sizes = new ArrayList<>();
    for (TablePlan.Field field : table.fields()) {
      SourceColumn column = table.spec().table().column(field.column());
      boolean list = column.type().list();
      fixed += FIELD_BYTES;
      if (list || column.type().isHeldAsBytes()) {
        boolean knowsRawSize =
            !list && Set.of("text", "varchar", "bytea").contains(column.baseType());
        sizes.add(
            "coalesce(%s(%s), 0)"
                .formatted(knowsRawSize ? "octet_length" : "pg_column_size", column.sql()));
      } else {
        fixed += Long.BYTES;
      }
    }
    return fixed + "::int8" + sizes.stream().map(size -> " + " + size).collect(joining());
  }

  static String texts(List<String> columns) {
    return columns.stream().map(column -> "concat(" + column + ")").collect(joining(", "));
  }

  /** Returns some columns of a row as literals. */
  static List<String> key(ResultSet row, int first, int count) throws SQLException {
    List<String> key = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      key.add(POSTGRES.literal(row.getString(first + i)));
    }
    return key;
  }
}
