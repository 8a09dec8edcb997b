package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.ExtractSettings;
import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.incremental.Filter;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Conditions;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.KeySplitter;
import io.tidemark.transforms.source.jdbc.RangeList;
import io.tidemark.transforms.source.jdbc.TableSql;
import io.tidemark.transforms.source.postgres.Estimates.Estimate;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Splits a table or view into ranges. Bounds are real key values that only the database compares.
 */
final class PostgresSplitter {
  private static final int MAX_LISTED_CURSOR_VALUES = 1000;
  private static final List<SourceColumn> PAGES = List.of(PageRanges.COLUMN);

  private final PartTransactions transactions;
  private final int serverVersion;
  private final int tableIndex;
  private final TablePlan table;
  private final ExtractSettings settings;
  private final LoadSettings load;
  private final TableSql sql;
  private final RangeList ranges;

  PostgresSplitter(
      PartTransactions transactions, PostgresSource source, int tableIndex, TablePlan table) {
    this.transactions = transactions;
    // Splitting comes first in a run.
    this.serverVersion = transactions.connectFirst();
    this.tableIndex = tableIndex;
    this.table = table;
    this.settings = source.settings();
    this.load = settings.load();
    this.sql = source.sql(table.spec());
    this.ranges = new RangeList(POSTGRES, tableIndex, load);
  }

  List<Range> split() {
    if (table.spec().table().query() == null) {
      return splitParts();
    }
    SourceTable.Part part = table.spec().table().parts().get(0);
    return transactions.on(table, part, "", database -> splitQuery(database, part));
  }

  private List<Range> splitQuery(Database database, SourceTable.Part part) {
    Estimates estimates = new Estimates(database, table, sql);
    long rows = estimates.explain(part, sql.condition(table.selection().filter(), part)).rows();
    return new KeySplitter(database, tableIndex, table, settings)
        .split(rows, order -> estimates.isIndexed(part, order));
  }

  private List<Range> splitParts() {
    Filter filter = table.selection().filter();
    String cursorCondition =
        (filter != null && filter.withEqualCursorValues()) ? sameCursorCondition(filter) : null;
    List<SourceTable.Part> parts = table.spec().table().parts();
    for (int i = 0; i < parts.size(); i++) {
      int index = i;
      SourceTable.Part part = parts.get(index);
      String condition = cursorCondition != null ? cursorCondition : sql.condition(filter, part);
      if (isSmall(part) && load.maxRowsPerRange() == null) {
        ranges.addWhole(
            index, condition, condition == null ? part.rows() : 0, part.bytes(), part::rows);
      } else {
        transactions.on(
            table,
            part,
            "",
            database -> {
              splitPart(database, index, part, condition);
              return ranges;
            });
      }
    }
    return ranges.all();
  }

  private static boolean isSmall(SourceTable.Part part) {
    return part.storage() != null && part.bytes() < RangeList.SMALL_BYTES;
  }

  /** Returns a condition on the last-updated column alone that covers all rows of the filter. */
  private String sameCursorCondition(Filter filter) {
    String cursor =
        table.spec().table().column(requireNonNull(table.spec().cursor()).column()).sql();
    List<String> tests = sql.cursorTests(filter);
    String notByCursor = tests.isEmpty() ? null : "(" + Conditions.or(tests) + ") IS NOT TRUE";
    Set<String> listed = new LinkedHashSet<>();
    Set<String> least = new LinkedHashSet<>();
    boolean anyNull = false;
    for (SourceTable.Part part : table.spec().table().parts()) {
      String query =
          "SELECT DISTINCT %s%s ORDER BY 1 NULLS FIRST LIMIT %s"
              .formatted(
                  cursor,
                  sql.from(part, "", sql.condition(filter, part), notByCursor),
                  MAX_LISTED_CURSOR_VALUES + 2);
      List<String> cursorValues =
          transactions.on(table, part, "", database -> database.queryTexts(query));
      List<String> literals =
          cursorValues.stream().filter(Objects::nonNull).map(POSTGRES::literal).toList();
      anyNull |= literals.size() < cursorValues.size();
      listed.addAll(literals);
      literals.stream().limit(1).forEach(least::add);
    }
    if (anyNull) {
      tests.add(cursor + " IS NULL");
    }
    if (listed.size() > MAX_LISTED_CURSOR_VALUES) {
      // Only the server can say which of the parts' smallest values is the least.
      least.forEach(literal -> tests.add(cursor + " >= " + literal));
    } else if (!listed.isEmpty()) {
      tests.add(cursor + " IN (" + String.join(", ", listed) + ")");
    }
    return tests.isEmpty() ? "false" : Conditions.or(tests);
  }

  /**
   * Adds the ranges of one part. The first case that applies decides:
   *
   * <ol>
   *   <li>Few changes are found as {@link #addFewChanges} says.
   *   <li>A part with few rows to read is one range, unless rows per range are limited.
   *   <li>A part is split by pages, where that is safe, if it has no key, if its key has no index,
   *       or if the order of its key does not follow its pages.
   *   <li>A part is split by its key if the key has an index or rows per range are limited.
   *   <li>Otherwise the part is one range.
   * </ol>
   *
   * <p>Bounds come from a sample of the pages. With a limit or without pages, they are counted
   * exactly.
   */
  private void splitPart(
      Database database, int index, SourceTable.Part part, @Nullable String filter) {
    Estimates estimates = new Estimates(database, table, sql);
    Long ceiling = load.maxRowsPerRange();
    LongSupplier exactRows =
        () -> database.queryLong("SELECT count(*)" + sql.from(part, "", filter));
    boolean hasPages = part.storage() != null;

    if (ceiling == null
        && hasPages
        && table.selection().changesOnly()
        && addFewChanges(estimates, index, part, filter)) {
      return;
    }

    List<SourceColumn> key = splitKey();
    List<SourceColumn> order = (key.isEmpty() && hasPages) ? PAGES : key;
    Estimate estimate =
        hasPages ? estimates.sample(part, filter, order) : estimates.explain(part, filter);
    int count = ranges.countFor(estimate.bytes());

    if (!key.isEmpty() && !isSmall(part) && (count > 1 || ceiling != null)) {
      boolean indexed = estimates.isIndexed(part, key);
      if (maySplitPages(part) && !(indexed && estimate.followsPages())) {
        order = PAGES;
        estimate = estimates.sample(part, filter, order);
      } else if (!indexed) {
        count = 1;
      }
    }
    if (order.isEmpty()
        || (order.equals(PAGES) && !maySplitPages(part))
        || (count == 1 && ceiling == null)) {
      ranges.addWhole(index, filter, estimate.rows(), estimate.bytes(), exactRows);
      return;
    }
    long rowsPerRange =
        Math.min(
            count == 1 ? Long.MAX_VALUE : estimate.rows() / count + 1,
            requireNonNullElse(ceiling, Long.MAX_VALUE));
    String from = sql.from(part, "", filter, Conditions.notNull(SourceColumn.sqlOf(order)));
    List<List<String>> bounds =
        (ceiling == null && hasPages)
            ? sampledBounds(estimate, count)
            : POSTGRES.bounds(database, order, from, rowsPerRange);
    Range.Kind kind = order.equals(PAGES) ? Range.Kind.PAGES : Range.Kind.KEYS;
    ranges.addBetween(index, kind, order, filter, bounds, estimate.rows(), estimate.bytes());
  }

  /**
   * Adds the ranges of a part if few of its rows have changed. Finding those rows is then most of
   * the work, and an exact sample would add to it.
   *
   * <ol>
   *   <li>The part is one range if an index finds the changes, or if even all of its rows would be
   *       one.
   *   <li>Otherwise each reader scans an equal share of the pages.
   * </ol>
   *
   * @return false if the changes are many, or the pages cannot be shared
   */
  private boolean addFewChanges(
      Estimates estimates, int index, SourceTable.Part part, @Nullable String filter) {
    if (filter == null) {
      return false;
    }
    if (requireNonNull(table.selection().filter()).writtenSince() == null) {
      Estimate planned = estimates.explain(part, filter);
      if (planned.bytes() >= SourceTable.LARGE_BYTES || !estimates.avoidsScan(part, filter)) {
        return false;
      }
      ranges.addWhole(index, filter, planned.rows(), planned.bytes(), planned::rows);
      return true;
    } else if (part.bytes() < SourceTable.LARGE_BYTES) {
      ranges.addWhole(index, filter, 0, part.bytes() / 4, part::rows);
      return true;
    }
    Estimate estimate = estimates.sampleRoughly(part, filter, PAGES);
    if (ranges.countFor(estimate.bytes()) > load.readers()
        || !PageRanges.isWorthSharing(part, serverVersion, load)) {
      return false;
    }
    List<List<String>> bounds =
        IntStream.range(1, load.readers())
            .mapToObj(i -> requireNonNull(PageRanges.bound(part, i, load.readers())))
            .toList();
    ranges.addBetween(
        index,
        Range.Kind.PAGES,
        PAGES,
        filter,
        bounds,
        estimate.rows(),
        Math.max(estimate.bytes(), part.bytes() / 4));
    return true;
  }

  /**
   * Returns the key to split by, or none. Text of unknown encoding might change on its way here and
   * back to the server as a bound.
   */
  private List<SourceColumn> splitKey() {
    List<SourceColumn> key = table.spec().table().orderable(table.spec().key());
    boolean hasText =
        key.stream().anyMatch(column -> column.baseType().matches("text|varchar|bpchar|name"));
    return (transactions.connected().holdsUncheckedText() && hasText) ? List.of() : key;
  }

  /** A row limit needs ranges even on a server that scans the whole table for each range. */
  private boolean maySplitPages(SourceTable.Part part) {
    return PageRanges.areStable(part, load)
        && (load.maxRowsPerRange() != null || PageRanges.areScanned(serverVersion));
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
    // The server compares one column faster than a row, and estimates it better.
    List<List<String>> firsts = bounds.stream().map(bound -> List.of(bound.get(0))).toList();
    long sharing =
        estimate.sample().stream()
            .map(row -> row.key().subList(0, 1))
            .filter(Set.copyOf(firsts)::contains)
            .count();
    return sharing * count * 10 < (long) estimate.sample().size() * bounds.size() ? firsts : bounds;
  }
}
