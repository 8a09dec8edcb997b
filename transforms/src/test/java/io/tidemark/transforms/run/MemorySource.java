package io.tidemark.transforms.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.TableSettings;
import io.tidemark.testkit.google.Request;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.incremental.Filter;
import io.tidemark.transforms.incremental.Snapshot;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.RowCollector;
import io.tidemark.transforms.source.Source;
import io.tidemark.transforms.source.SourceSession;
import io.tidemark.transforms.source.Throttle;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A table in memory, with transaction ids for the guard. It lets the steps of a run work with no
 * database.
 */
public final class MemorySource
    implements Source, SourceSession, RangeReader, RangeReader.KeyQueries {
  /** A row. Its key is made of some of the first two values. */
  public record Row(long id, String code, String amount, long changed) {
    Object get(String column) {
      return switch (column) {
        case "id" -> id;
        case "code" -> code;
        case "amount" -> amount;
        default -> changed;
      };
    }

    public String text(List<String> columns) {
      return columns.stream().map(column -> String.valueOf(get(column))).collect(joining("|"));
    }
  }

  public record Written(Row row, long transaction) {}

  public static final List<String> COLUMNS = List.of("id", "code", "amount", "changed");
  private static final int RANGES = 3;

  public final List<Written> rows = new ArrayList<>();
  public long nextTransaction = 100;

  /** The range whose read fails, or -1. */
  public int brokenRange = -1;

  private final List<String> key;
  private final SourceTable.Writes writes;
  private final boolean hasChecksums;

  /** The conditions that ranges name in place of SQL. */
  private final List<Predicate<Written>> conditions = new ArrayList<>();

  public MemorySource(List<String> key, SourceTable.Writes writes, boolean hasChecksums) {
    this.key = key;
    this.writes = writes;
    this.hasChecksums = hasChecksums;
  }

  @Override
  public SourceSession connect(String runId, Consumer<Failure> onLost) {
    return this;
  }

  @Override
  public RangeReader reader(String runId, Snapshot snapshot, Throttle throttle) {
    return this;
  }

  @Override
  public Discovery discover() {
    List<SourceColumn> columns =
        COLUMNS.stream()
            .map(
                name ->
                    SourceColumn.computed(
                        name,
                        ColumnType.parse(
                            name.equals("id") || name.equals("changed") ? "int64" : "text")))
            .toList();
    return new Discovery(
        List.of(
            new SourceTable.Builder("public", "t", "public.t", "t")
                .identity("1")
                .writes(writes)
                .columns(columns)
                .keys(key, key.isEmpty() ? List.of() : List.of(key))
                .build()),
        Map.of());
  }

  @Override
  public boolean seesOpenTransactions() {
    return true;
  }

  @Override
  public Map<String, Long> newestCursorValues(List<TableSpec> specs) {
    return rows.stream()
        .map(each -> each.row().changed())
        .max(Long::compare)
        .map(newest -> Map.of("public.t", newest))
        .orElse(Map.of());
  }

  @Override
  public Snapshot takeSnapshot() {
    return new Snapshot(
        "snapshot",
        1_700_000_000_000_000L + nextTransaction,
        "history",
        "start",
        nextTransaction,
        nextTransaction);
  }

  @Override
  public List<Range> split(int tableIndex, TablePlan table) {
    Filter filter = table.selection().filter();
    return IntStream.range(0, RANGES)
        .mapToObj(
            index ->
                new Range(
                    tableIndex,
                    index,
                    0,
                    Range.Kind.KEYS,
                    name(each -> Math.floorMod(each.row().text(key).hashCode(), RANGES) == index),
                    null,
                    filter == null ? null : condition(table, 0, filter),
                    0,
                    RANGES - index,
                    0,
                    null,
                    null))
        .toList();
  }

  @Override
  public String condition(TablePlan table, int part, Filter filter) {
    Predicate<Written> selected =
        each ->
            (filter.writtenSince() != null && each.transaction() >= filter.writtenSince())
                || (filter.from() != null
                    && each.row().changed() >= filter.from() + (filter.inclusive() ? 0 : 1));
    return name(
        !filter.withEqualCursorValues()
            ? selected
            : each ->
                rows.stream()
                    .anyMatch(
                        other ->
                            selected.test(other) && other.row().changed() == each.row().changed()));
  }

  private String name(Predicate<Written> condition) {
    conditions.add(condition);
    return Integer.toString(conditions.size() - 1);
  }

  private Predicate<Written> named(String name) {
    return name == null ? each -> true : conditions.get(Integer.parseInt(name));
  }

  @Override
  public String describe(TablePlan table, Range range) {
    return range.toString();
  }

  @Override
  public List<Summary> read(List<Request> requests) {
    Request request = requests.get(0);
    if (request.range().index() == brokenRange) {
      throw new TidemarkException(new Failure(Failure.Kind.TRANSIENT, "The connection was lost."));
    }
    RowCollector collector =
        new RowCollector(request.table(), TableSettings.OnInvalidValue.FAIL, request.sink());
    rows.stream()
        .filter(named(request.range().bounds()).and(named(request.range().filter())))
        .forEach(
            each ->
                collector.add(
                    request.table().fields().stream()
                        .map(field -> each.row().get(field.column()))
                        .toArray()));
    return List.of(collector.finish());
  }

  @Override
  public KeyQueries keyQueries(TablePlan table) {
    return this;
  }

  @Override
  public long count(Share share) {
    return rows.size();
  }

  @Override
  public Map<Long, Buckets.Checksum> checksums(Share share, Buckets buckets) {
    return !hasChecksums
        ? null
        : rows.stream()
            .map(Written::row)
            .collect(
                Collectors.toMap(
                    row -> bucket(row, buckets),
                    row ->
                        new Buckets.Checksum(
                            1, BigInteger.valueOf(buckets.sumsHashes() ? hash(row) : 0)),
                    Buckets.Checksum::plus));
  }

  private long bucket(Row row, Buckets buckets) {
    return buckets.shift() != null ? row.id() >> buckets.shift() : hash(row) % buckets.count();
  }

  private long hash(Row row) {
    try {
      return ByteBuffer.wrap(
                  MessageDigest.getInstance("SHA-256").digest(row.text(key).getBytes(UTF_8)))
              .getLong()
          >>> 4;
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError(e);
    }
  }

  @Override
  public List<Range> rangesOf(Share share, Buckets buckets, Set<Long> ids) {
    return List.of(Range.whole(0, 0, name(each -> ids.contains(bucket(each.row(), buckets)))));
  }

  @Override
  public List<Range> rangesOf(List<List<String>> keys) {
    Set<String> wanted =
        keys.stream().map(values -> String.join("|", values)).collect(Collectors.toSet());
    return List.of(Range.whole(0, 0, name(each -> wanted.contains(each.row().text(key)))));
  }

  @Override
  public void close() {}
}
