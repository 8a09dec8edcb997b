package io.tidemark.transforms.target.directory;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.engine.DroppedRows;
import io.tidemark.transforms.engine.FileRows;
import io.tidemark.transforms.engine.KeyComparison;
import io.tidemark.transforms.engine.Workbench;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.target.SourceLookup;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Makes the keys of some files equal to the source's. It compares summaries, and fetches keys only
 * from the buckets that differ.
 */
final class Reconciler {
  private static final int MAX_BUCKETS = 1 << 16;
  private static final int ROWS_PER_BUCKET = 256;

  /**
   * Integer keys whose span is within this factor of their number fill their buckets evenly enough.
   */
  private static final int MAX_SPREAD = 1000;

  private final Workbench bench;
  private final SourceLookup source;
  private final TablePlan table;
  private final TableSchema schema;
  private final DroppedRows dropped;
  private final KeyComparison keys;

  Reconciler(
      Workbench bench,
      SourceLookup source,
      TablePlan table,
      TableSchema schema,
      DroppedRows dropped) {
    this.bench = bench;
    this.source = source;
    this.table = table;
    this.schema = schema;
    this.dropped = dropped;
    this.keys = new KeyComparison(dropped, table.spec(), schema);
  }

  /**
   * Drops the held rows that the source no longer has, and returns those that it has besides.
   *
   * @param guarded whether the guard has seen to it that every source row is among them
   * @param corrects false to only check that the source's key is unique
   */
  List<DataFile> reconcile(List<FileRows> held, boolean guarded, boolean corrects) {
    // If nothing can be missing, equal counts mean that nothing is extra.
    boolean countsSuffice = guarded && table.spec().keyEnforced() && source.isOneInstant();
    if (countsSuffice && source.count(table) == count(held)) {
      return List.of();
    }
    Buckets buckets = buckets(held, countsSuffice);
    Map<Long, Buckets.Tally> expected = source.tally(table, buckets);
    NavigableSet<Long> differing = differing(expected, keys.tally(held, buckets));
    if (differing.isEmpty()) {
      return List.of();
    }
    TableSchema keySchema = schema.only(table.spec().key());
    FileRows sourceKeys =
        held.get(0)
            .narrower(
                source.fetch(table.keysOnly(schema), keySchema, buckets, differing),
                bench::locate,
                keySchema);
    keys.requireUnique(sourceKeys);
    if (!corrects) {
      return List.of();
    }
    held.forEach(rows -> keys.dropAbsent(rows, sourceKeys, buckets, differing));
    long expectedRows = expected.values().stream().mapToLong(Buckets.Tally::rows).sum();
    boolean lacksRows =
        (count(held) != expectedRows || !source.isOneInstant()) && keys.lacksAny(held, sourceKeys);
    FileRows fetched =
        FileRows.of(
            lacksRows
                ? source.fetch(
                    table, schema, buckets, differing(expected, keys.tally(held, buckets)))
                : List.of(),
            bench::locate,
            schema);
    held.forEach(rows -> keys.dropShared(fetched, rows));
    long rows = count(held) + dropped.remainingCount(fetched);
    if (rows != expectedRows && source.isOneInstant()) {
      throw new TidemarkException(
          "The source has %s rows, but the merge would leave %s. Check that its key identifies a row, or add --forceFullLoad."
              .formatted(expectedRows, rows));
    }
    return fetched.files();
  }

  private long count(List<FileRows> held) {
    return held.stream().mapToLong(dropped::remainingCount).sum();
  }

  private static NavigableSet<Long> differing(
      Map<Long, Buckets.Tally> some, Map<Long, Buckets.Tally> others) {
    return Stream.concat(some.keySet().stream(), others.keySet().stream())
        .filter(id -> !Objects.equals(some.get(id), others.get(id)))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /** Prefers spans of an integer key: they need no hash, and an index serves them. */
  private Buckets buckets(List<FileRows> held, boolean countsSuffice) {
    List<DataFile> files =
        held.stream()
            .flatMap(rows -> rows.files().stream())
            .filter(file -> file.rows() > 0)
            .toList();
    long rows = Math.max(1, count(held));
    int count = (int) Math.min(MAX_BUCKETS, rows / ROWS_PER_BUCKET + 1);
    String first = table.spec().key().get(0);
    Column column = requireNonNull(schema.forSource(first));
    List<DataFile.KeyBounds> bounds =
        files.stream()
            .map(DataFile::keys)
            .filter(each -> each != null && each.column().equals(column.name()))
            .toList();
    if (table.spec().keyEnforced()
        && table.spec().table().column(first).type().isInteger()
        && column.type().isCountable()
        && !bounds.isEmpty()
        && bounds.size() == files.size()) {
      double span =
          1.0
              + bounds.stream().mapToLong(DataFile.KeyBounds::max).max().orElseThrow()
              - bounds.stream().mapToLong(DataFile.KeyBounds::min).min().orElseThrow();
      if (span <= (double) rows * MAX_SPREAD && span * MAX_SPREAD >= rows) {
        return new Buckets(
            Long.SIZE - Long.numberOfLeadingZeros((long) (span / count)), count, !countsSuffice);
      }
    }
    return new Buckets(null, count, true);
  }
}
