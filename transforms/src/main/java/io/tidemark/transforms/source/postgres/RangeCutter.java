package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.ExtractSettings;
import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.change.Filter;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Conditions;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.postgres.Estimates.Estimate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The bounds query. Bounds are real key values that only the database compares, and the first and
 * last range are open, so a poor estimate costs balance and never a row.
 */
final class RangeCutter {
  /** Below this, a second range costs more than it saves. */
  private static final long SMALL_BYTES = 8L << 20;

  private static final long RANGE_BYTES = 160L << 20;
  private static final int MAX_RANGES = 100_000;
  private static final int MAX_LISTED_STAMPS = 1000;
  private static final List<String> PAGES = PageRanges.COLUMN;

  private final Database database;
  private final int tableIndex;
  private final TablePlan table;
  private final LoadSettings load;
  private final TableSql sql;
  private final Estimates estimates;
  private final List<Range> ranges = new ArrayList<>();

  RangeCutter(Database database, int tableIndex, TablePlan table, ExtractSettings settings) {
    this.database = database;
    this.tableIndex = tableIndex;
    this.table = table;
    this.load = settings.load();
    this.sql = new TableSql(table, settings.tables());
    this.estimates = new Estimates(database, table, sql);
  }

  List<Range> cut() {
    Filter filter = table.selection().filter();
    String byStamps = (filter != null && filter.withEqualStamps()) ? equalStamps(filter) : null;
    List<SourceTable.Part> parts = table.spec().table().parts();
    for (int part = 0; part < parts.size(); part++) {
      cutPart(
          part,
          parts.get(part),
          byStamps != null ? byStamps : sql.condition(filter, parts.get(part)));
    }
    return ranges;
  }

  /** Returns a condition on stamps alone that takes in every row the filter selects. */
  private String equalStamps(Filter filter) {
    String stamp = POSTGRES.quote(requireNonNull(table.spec().stamp()).column());
    List<String> tests = sql.stampTests(filter);
    String notByStamp = tests.isEmpty() ? null : "(" + Conditions.or(tests) + ") IS NOT TRUE";
    String others =
        table.spec().table().parts().stream()
            .map(
                part ->
                    "SELECT " + stamp + sql.from(part, "", sql.condition(filter, part), notByStamp))
            .collect(joining(" UNION ALL "));
    List<Optional<String>> stamps =
        database.query(
            "SELECT DISTINCT * FROM ("
                + others
                + ") stamps ORDER BY 1 NULLS FIRST LIMIT "
                + MAX_LISTED_STAMPS,
            row -> Optional.ofNullable(row.getString(1)));
    List<String> literals =
        stamps.stream().flatMap(Optional::stream).map(POSTGRES::literal).toList();
    if (literals.size() < stamps.size()) {
      tests.add(stamp + " IS NULL");
    }
    if (!literals.isEmpty()) {
      tests.add(
          stamp
              + (stamps.size() == MAX_LISTED_STAMPS
                  ? " >= " + literals.get(0)
                  : " IN (" + String.join(", ", literals) + ")"));
    }
    return tests.isEmpty() ? "false" : Conditions.or(tests);
  }

  private void cutPart(int index, SourceTable.Part part, @Nullable String filter) {
    Long ceiling = load.maxRowsPerRange();
    boolean hasPages = part.storage() != null;
    boolean small = hasPages && part.bytes() < SMALL_BYTES;
    if (small && ceiling == null) {
      add(index, Range.Cut.WHOLE, null, filter, filter == null ? part.rows() : 0, part.bytes());
      return;
    }
    List<String> key = orderableKey();
    List<String> order = (key.isEmpty() && hasPages) ? PAGES : key;
    Estimate estimate =
        hasPages ? estimates.sample(part, filter, order) : estimates.explain(part, filter);
    int count = rangeCount(estimate.bytes());
    Filter selected = table.selection().filter();
    if (ceiling == null
        && count <= load.readers()
        && selected != null
        && selected.writtenSince() != null
        && PageRanges.isWorthSharing(part, database, load)) {
      // The guard's scan is then most of the work, and it follows the pages.
      List<List<String>> bounds =
          IntStream.range(1, load.readers())
              .mapToObj(i -> requireNonNull(PageRanges.bound(part, i, load.readers())))
              .toList();
      addRanges(
          index,
          PAGES,
          filter,
          bounds,
          new Estimate(estimate.rows(), Math.max(estimate.bytes(), part.bytes() / 4), List.of()));
      return;
    }
    if (!key.isEmpty() && !small && (count > 1 || ceiling != null)) {
      boolean indexed = estimates.isIndexed(part, key);
      if (mayCutPages(part) && !(indexed && estimate.followsPages())) {
        order = PAGES;
        estimate = estimates.sample(part, filter, order);
      } else if (!indexed) {
        count = 1;
      }
    }
    if (order.equals(PAGES) && !mayCutPages(part)) {
      order = List.of();
    }
    if (order.isEmpty() || (count == 1 && ceiling == null)) {
      requireWithinCeiling(part, filter);
      add(index, Range.Cut.WHOLE, null, filter, estimate.rows(), estimate.bytes());
    } else if (ceiling == null && hasPages) {
      addRanges(index, order, filter, sampledBounds(estimate, count), estimate);
    } else {
      long rowsBySize = count == 1 ? Long.MAX_VALUE : estimate.rows() / count + 1;
      addRanges(
          index,
          order,
          filter,
          exactBounds(
              part,
              filter,
              order,
              Math.min(rowsBySize, requireNonNullElse(ceiling, Long.MAX_VALUE))),
          estimate);
    }
  }

  private List<String> orderableKey() {
    List<String> key = table.spec().key();
    boolean usable =
        key.stream()
            .map(table.spec().table()::column)
            .allMatch(column -> column.orderable() && column.readable());
    return usable ? key.stream().map(POSTGRES::quote).toList() : List.of();
  }

  /** A ceiling needs ranges even on a server that scans the whole table for each. */
  private boolean mayCutPages(SourceTable.Part part) {
    return PageRanges.areStable(part, load)
        && (load.maxRowsPerRange() != null || PageRanges.areScanned(database));
  }

  private int rangeCount(long bytes) {
    long bySize = (bytes + RANGE_BYTES - 1) / RANGE_BYTES;
    long evenRounds = (bySize + load.readers() - 1) / load.readers() * load.readers();
    return (int) Math.max(1, Math.min(Math.min(evenRounds, bytes / SMALL_BYTES), MAX_RANGES / 2));
  }

  private static List<List<String>> sampledBounds(Estimate estimate, int count) {
    long total = estimate.sample().stream().mapToLong(Estimates.Row::bytes).sum();
    List<List<String>> bounds = new ArrayList<>();
    long before = 0;
    for (Estimates.Row row : estimate.sample()) {
      if (before >= (double) total * (bounds.size() + 1) / count) {
        bounds.add(row.key());
      }
      before += row.bytes();
    }
    return bounds;
  }

  private List<List<String>> exactBounds(
      SourceTable.Part part, @Nullable String filter, List<String> order, long rowsPerRange) {
    List<String> aliases = IntStream.range(0, order.size()).mapToObj(i -> "k" + i).toList();
    String numbered =
        "SELECT row_number() OVER (ORDER BY %s) - 1, %s%s"
            .formatted(
                estimates.qualified(order),
                String.join(", ", order),
                sql.from(part, "", filter, Estimates.notNull(order)));
    return database.query(
        "SELECT %s FROM (%s) numbered(n, %s) WHERE n > 0 AND n %% %s = 0 ORDER BY n LIMIT %s"
            .formatted(
                Estimates.texts(aliases),
                numbered,
                String.join(", ", aliases),
                rowsPerRange,
                MAX_RANGES),
        row -> Estimates.key(row, 1, order.size()));
  }

  private void requireWithinCeiling(SourceTable.Part part, @Nullable String filter) {
    Long ceiling = load.maxRowsPerRange();
    if (ceiling != null
        && database.queryOne("SELECT count(*)" + sql.from(part, "", filter), row -> row.getLong(1))
            > ceiling) {
      throw new TidemarkException(
          "It has more rows than --maxRowsPerPartition, and no key to cut them by. Give"
              + " --primaryKeys, or leave the ceiling out.");
    }
  }

  private void addRanges(
      int part,
      List<String> order,
      @Nullable String filter,
      List<List<String>> found,
      Estimate estimate) {
    List<List<String>> bounds = found.stream().distinct().toList();
    if (bounds.isEmpty() && (order.equals(PAGES) || nullableKey().isEmpty())) {
      add(part, Range.Cut.WHOLE, null, filter, estimate.rows(), estimate.bytes());
      return;
    }
    Range.Cut cut = order.equals(PAGES) ? Range.Cut.PAGES : Range.Cut.KEYS;
    List<String> nullable = cut == Range.Cut.KEYS ? nullableKey() : List.of();
    int count = bounds.size() + 1;
    for (int i = 0; i < count; i++) {
      String between =
          Conditions.between(
              POSTGRES,
              order,
              i == 0 ? null : bounds.get(i - 1),
              i == bounds.size() ? null : bounds.get(i));
      add(
          part,
          cut,
          Conditions.and(between, nullable.isEmpty() ? null : Estimates.notNull(nullable)),
          filter,
          estimate.rows() / count,
          estimate.bytes() / count);
    }
    if (!nullable.isEmpty()) {
      add(
          part,
          cut,
          Conditions.or(nullable.stream().map(column -> column + " IS NULL").toList()),
          filter,
          0,
          0);
    }
  }

  private List<String> nullableKey() {
    return table.spec().key().stream()
        .filter(name -> !table.spec().table().column(name).notNull())
        .map(POSTGRES::quote)
        .toList();
  }

  private void add(
      int part,
      Range.Cut cut,
      @Nullable String bounds,
      @Nullable String filter,
      long rows,
      long bytes) {
    if (ranges.size() == MAX_RANGES) {
      throw new TidemarkException(
          "It would be cut into more than %s ranges. Raise --maxRowsPerPartition, or leave it out."
              .formatted(MAX_RANGES));
    }
    ranges.add(
        new Range(tableIndex, ranges.size(), part, cut, bounds, filter, rows, bytes, null, null));
  }
}
