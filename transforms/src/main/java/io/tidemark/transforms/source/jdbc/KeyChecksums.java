package io.tidemark.transforms.source.jdbc;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.RangeReader;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Checksums of a table's keys, by which deleted rows are found without fetching the keys. */
public abstract class KeyChecksums implements RangeReader.KeyQueries {
  private static final int SPANS_PER_QUERY = 500;

  private static final int KEYS_PER_QUERY = 250;

  protected final TableSql sql;
  protected final List<SourceTable.Part> parts;
  private final Dialect dialect;
  private final List<SourceColumn> key;
  private final String first;
  private final @Nullable String hash;

  protected KeyChecksums(TableSql sql, TablePlan table) {
    this.key = table.spec().key().stream().map(table.spec().table()::column).toList();
    this.sql = sql;
    this.parts = table.spec().table().parts();
    this.dialect = sql.dialect;
    this.first = key.get(0).sql();
    this.hash = dialect.keyHash(key);
  }

  /** The rows of a part within some bounds, or all of them. */
  public record Piece(SourceTable.Part part, @Nullable String bounds) {}

  /** Does some work on a part, in a transaction of its own, so that no locks add up. */
  protected abstract <T> T connected(SourceTable.Part part, Function<Database, T> work);

  protected List<Piece> pieces(RangeReader.Share share) {
    return share.index() == 0 ? List.of(new Piece(parts.get(0), null)) : List.of();
  }

  /**
   * Returns what keeps a subquery from being merged into its query, which would compute each hash
   * twice.
   */
  protected String fence() {
    return "";
  }

  @Override
  public long count(RangeReader.Share share) {
    return pieces(share).stream().mapToLong(this::count).sum();
  }

  private long count(Piece piece) {
    String query = "SELECT " + dialect.countOfRows() + sql.from(piece.part(), "", piece.bounds());
    return connected(piece.part(), database -> database.queryLong(query));
  }

  @Override
  public @Nullable Map<Long, Buckets.Checksum> checksums(RangeReader.Share share, Buckets buckets) {
    if (hash == null) {
      return null;
    }
    Map<Long, Buckets.Checksum> checksums = new HashMap<>();
    for (Piece piece : pieces(share)) {
      String from = sql.from(piece.part(), "", piece.bounds());
      String query =
          buckets.sumsHashes()
              ? "SELECT %s, count(*), sum(key_hash) FROM (SELECT %s AS first_key, %s AS key_hash%s%s) hashed GROUP BY 1"
                  .formatted(bucket(buckets, "first_key", "key_hash"), first, hash, from, fence())
              : "SELECT %s, count(*), 0%s GROUP BY 1".formatted(bucket(buckets, first, hash), from);
      connected(piece.part(), database -> database.query(query, KeyChecksums::checksum))
          .forEach(each -> checksums.merge(each.getKey(), each.getValue(), Buckets.Checksum::plus));
    }
    return checksums;
  }

  private static Map.Entry<Long, Buckets.Checksum> checksum(ResultSet row) throws SQLException {
    return Map.entry(
        row.getLong(1), new Buckets.Checksum(row.getLong(2), new BigInteger(row.getString(3))));
  }

  /** Spans of the key are served by its index. Other buckets need a scan. */
  @Override
  public List<Range> rangesOf(RangeReader.Share share, Buckets buckets, Set<Long> ids) {
    if (buckets.shift() == null) {
      String within =
          (hash == null || buckets.equals(Buckets.ONE))
              ? null
              : ids.stream()
                  .map(String::valueOf)
                  .collect(joining(",", bucket(buckets, first, hash) + " IN (", ")"));
      return pieces(share).stream()
          .map(
              piece ->
                  Range.whole(
                      0, parts.indexOf(piece.part()), Conditions.and(piece.bounds(), within)))
          .toList();
    }
    List<List<String>> batches = Lists.partition(spans(buckets.shift(), ids), SPANS_PER_QUERY);
    List<Range> ranges = new ArrayList<>();
    for (int i = share.index(); i < batches.size(); i += share.of()) {
      String bounds = Conditions.or(batches.get(i));
      IntStream.range(0, parts.size()).forEach(part -> ranges.add(Range.whole(0, part, bounds)));
    }
    return ranges;
  }

  @Override
  public @Nullable List<Range> rangesOf(List<List<@Nullable String>> keys) {
    Set<String> tests = new LinkedHashSet<>();
    for (List<@Nullable String> values : keys) {
      List<String> equalities = new ArrayList<>();
      for (SourceColumn column : key) {
        String constant = constant(column, values.get(equalities.size()));
        if (constant == null) {
          return null;
        }
        equalities.add(column.sql() + " = " + constant);
      }
      tests.add("(" + String.join(" AND ", equalities) + ")");
    }
    List<String> all = List.copyOf(tests);
    List<Range> ranges = new ArrayList<>();
    for (int from = 0; from < all.size(); from += KEYS_PER_QUERY) {
      String bounds = Conditions.or(all.subList(from, Math.min(all.size(), from + KEYS_PER_QUERY)));
      IntStream.range(0, parts.size()).forEach(part -> ranges.add(Range.whole(0, part, bounds)));
    }
    return ranges;
  }

  /**
   * Returns a key's value as a SQL constant, or null if the constant might not match the row. A
   * time never qualifies: a stored one may have lost digits, and a database may keep it as any
   * text.
   */
  private @Nullable String constant(SourceColumn column, @Nullable String text) {
    ColumnType type = column.type();
    if (text == null || !column.orderable() || type.isTemporal() || type.isFloat()) {
      return null;
    } else if (type.kind() == ColumnType.Kind.BYTES) {
      return dialect.constant(column, HexFormat.of().parseHex(text.substring("\\x".length())));
    } else if (type.isNumber() || column.baseType().equals("numeric")) {
      return dialect.constant(column, new BigDecimal(text));
    }
    return StreamedBounds.UNSAFE.matcher(text).find() ? null : dialect.constant(column, text);
  }

  /** Returns one condition for each run of neighbouring buckets. */
  private List<String> spans(int shift, Set<Long> ids) {
    List<String> spans = new ArrayList<>();
    for (long start : ids.stream().filter(id -> !ids.contains(id - 1)).sorted().toList()) {
      long last = start;
      while (ids.contains(last + 1)) {
        last++;
      }
      spans.add(
          "%s BETWEEN %s AND %s"
              .formatted(first, start << shift, (last << shift) + ((1L << shift) - 1)));
    }
    return spans;
  }

  private String bucket(Buckets buckets, String firstColumn, String keyHash) {
    return buckets.shift() != null
        ? dialect.shifted(firstColumn, buckets.shift())
        : "(%s %% %s)".formatted(keyHash, buckets.count());
  }
}
