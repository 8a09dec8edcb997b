package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.ExtractSettings;
import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.jdbc.Conditions;
import io.tidemark.transforms.source.jdbc.Database;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** Summaries of a table's keys, by which deletes are found without fetching the keys. */
final class KeyCensus {
  /** More key ranges than this in one query cost more to plan than a scan does. */
  private static final int MAX_SPANS = 1000;

  private final LoadSettings load;
  private final TableSql sql;
  private final List<SourceTable.Part> parts;
  private final List<String> key;

  KeyCensus(TablePlan table, ExtractSettings settings) {
    this.load = settings.load();
    this.sql = new TableSql(table, settings.tables());
    this.parts = table.spec().table().parts();
    this.key = table.spec().key().stream().map(POSTGRES::quote).toList();
  }

  long count(Database database, RangeReader.Share share) {
    return pieces(database, share).stream()
        .mapToLong(from -> database.queryOne("SELECT count(*)" + from, row -> row.getLong(1)))
        .sum();
  }

  /**
   * Returns the FROM and WHERE clauses of a share: some pages of large parts, and some whole small
   * ones.
   */
  private List<String> pieces(Database database, RangeReader.Share share) {
    List<String> pieces = new ArrayList<>();
    for (int i = 0; i < parts.size(); i++) {
      SourceTable.Part part = parts.get(i);
      if (PageRanges.isWorthSharing(part, database, load)) {
        pieces.add(
            sql.from(
                part,
                "",
                Conditions.between(
                    POSTGRES,
                    PageRanges.COLUMN,
                    PageRanges.bound(part, share.index(), share.of()),
                    PageRanges.bound(part, share.index() + 1, share.of()))));
      } else if (i % share.of() == share.index()) {
        pieces.add(sql.from(part, ""));
      }
    }
    return pieces;
  }

  Map<Long, Buckets.Tally> tally(Database database, RangeReader.Share share, Buckets buckets) {
    // The planner cannot know how few buckets there are, and would sort every row.
    database.execute("SET LOCAL enable_sort = off; SET LOCAL work_mem = '32MB'");
    Map<Long, Buckets.Tally> tallies = new HashMap<>();
    for (String from : pieces(database, share)) {
      // OFFSET keeps the hash from being computed twice.
      String query =
          buckets.sumsHashes()
              ? "SELECT %s, count(*), sum(hash) FROM (SELECT %s, %s%s OFFSET 0) keys(first, hash) GROUP BY 1"
                  .formatted(bucket(buckets, "first", "hash"), key.get(0), hash(), from)
              : "SELECT %s, count(*), 0%s GROUP BY 1"
                  .formatted(bucket(buckets, key.get(0), hash()), from);
      database
          .query(
              query,
              row ->
                  Map.entry(
                      row.getLong(1),
                      new Buckets.Tally(row.getLong(2), new BigInteger(row.getString(3)))))
          .forEach(entry -> tallies.merge(entry.getKey(), entry.getValue(), Buckets.Tally::plus));
    }
    return tallies;
  }

  List<Range> rangesOf(Buckets buckets, Set<Long> ids) {
    List<String> spans = buckets.shift() == null ? List.of() : spans(buckets.shift(), ids);
    boolean byIndex = !spans.isEmpty() && spans.size() <= MAX_SPANS;
    String bounds =
        byIndex
            ? Conditions.or(spans)
            : "%s IN (SELECT unnest('{%s}'::int8[]))"
                .formatted(
                    bucket(buckets, key.get(0), hash()),
                    ids.stream().map(String::valueOf).collect(joining(",")));
    return IntStream.range(0, parts.size())
        .mapToObj(part -> new Range(0, part, part, Range.Cut.WHOLE, bounds, null, 0, 0, null, null))
        .toList();
  }

  /** Returns one condition for each run of neighbouring buckets. */
  private List<String> spans(int shift, Set<Long> ids) {
    List<String> spans = new ArrayList<>();
    for (long first : ids.stream().filter(id -> !ids.contains(id - 1)).sorted().toList()) {
      long last = first;
      while (ids.contains(last + 1)) {
        last++;
      }
      spans.add(
          "%s BETWEEN '%s'::int8 AND '%s'::int8"
              .formatted(key.get(0), first << shift, (last << shift) + ((1L << shift) - 1)));
    }
    return spans;
  }

  private static String bucket(Buckets buckets, String firstColumn, String hash) {
    return buckets.shift() != null
        ? "(%s::int8 >> %s)".formatted(firstColumn, buckets.shift())
        : "(%s %% %s)".formatted(hash, buckets.count());
  }

  private String hash() {
    return "('x' || left(md5(concat_ws('|', %s)), 15))::bit(60)::int8"
        .formatted(String.join(", ", key));
  }
}
