package io.tidemark.transforms.sink.directory;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.incremental.Filter;
import io.tidemark.transforms.merge.DeleteDetector;
import io.tidemark.transforms.merge.SourceLookup;
import io.tidemark.transforms.merge.files.Comparison;
import io.tidemark.transforms.merge.files.DroppedRows;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.merge.files.KeyComparison;
import io.tidemark.transforms.merge.files.Rewrite;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.parquet.Concatenation;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.Receipt;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.LoadedTable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Works out what becomes of the files of one source: those that are stored, and those just read.
 */
final class SourceDrafter {
  private static final long MAX_JOINED_BYTES = 32L << 20;

  final List<DataFile> added = new ArrayList<>();
  final List<String> removed = new ArrayList<>();
  final List<Rewrite> rewrites = new ArrayList<>();

  private final StagingArea staging;
  private final TargetPlan plan;
  private final FileRows stored;
  private final DroppedRows dropped;
  private long rowsAfter;

  SourceDrafter(StagingArea staging, TargetPlan plan, FileRows stored) {
    this.staging = staging;
    this.plan = plan;
    this.stored = stored;
    this.dropped = new DroppedRows(staging.engine());
  }

  /** Drafts a source that was read, and returns its report. */
  TableReport apply(LoadedTable load, SourceLookup source) {
    TablePlan table = load.table();
    TableSpec spec = table.spec();
    KeyComparison keys = new KeyComparison(dropped, spec, stored.schema());
    DeleteDetector reconciler = new DeleteDetector(staging, source, table, stored.schema());
    List<DataFile> fetchedLater = new ArrayList<>();
    if (!load.kept().isEmpty()) {
      // What earlier attempts read is merged with the changes since, like a stored table.
      FileRows kept = staged(LoadedTable.files(load.kept()));
      FileRows changes = staged(LoadedTable.files(load.receipts()));
      keys.dropShared(kept, changes);
      fetchedLater.addAll(
          reconciler.reconcile(new FileKeys(dropped, keys, kept, changes), true, true));
    }
    List<DataFile> readFiles =
        Stream.of(LoadedTable.files(load.kept()), LoadedTable.files(load.receipts()), fetchedLater)
            .flatMap(List::stream)
            .toList();
    FileRows read = staged(readFiles);
    long guardOnly = load.receipts().stream().mapToLong(Receipt::guardOnly).sum();
    long deleted = 0;
    if (spec.storesChanges()) {
      keys.requireUnique(read);
    }
    if (spec.storesChanges() && !table.storing().replaces()) {
      Filter filter = table.selection().filter();
      if (spec.merges() && filter == null && table.storing().detectsDeletes()) {
        keys.dropAbsent(stored, read);
        deleted = dropped.count(stored);
      }
      guardOnly = dropUnchanged(table, read, guardOnly);
      if (spec.merges()) {
        keys.dropShared(stored, read);
      }
    }
    if (table.needsKeyCheck()) {
      long replaced = dropped.count(stored);
      fetchedLater.addAll(reconciler.afterChanges(new FileKeys(dropped, keys, stored, read)));
      deleted = dropped.count(stored) - replaced;
    }
    FileRows fresh =
        staged(Stream.concat(readFiles.stream(), fetchedLater.stream()).distinct().toList());
    load.checkDeleteLimit(dropped.remainingCount(fresh), deleted);
    if (table.storing().replaces()) {
      stored.files().forEach(file -> removed.add(file.path()));
    } else {
      keepStored(spec.storedKey());
    }
    add(fresh, table);
    rowsAfter =
        dropped.remainingCount(fresh)
            + (table.storing().replaces() ? 0 : dropped.remainingCount(stored));
    return load.report(
        fetchedLater.stream().mapToLong(DataFile::rows).sum(),
        dropped.remainingCount(fresh),
        deleted,
        guardOnly,
        plan.drift().changes());
  }

  /** Whether fewer than half as many rows are left as were stored. */
  boolean losesMostRows() {
    return 2 * rowsAfter < stored.rows();
  }

  /** Returns how many of the rows that stay only the guard found. */
  private long dropUnchanged(TablePlan table, FileRows read, long guardOnlyRead) {
    Comparison comparison = new Comparison(dropped, table.spec(), read);
    comparison.dropUnchanged(stored);
    return (guardOnlyRead == 0 || dropped.count(read) == 0)
        ? guardOnlyRead
        : Math.min(
            guardOnlyRead,
            comparison.countUpdatedUpTo(
                requireNonNull(table.spec().cursor()),
                requireNonNull(table.selection().guardedBelow())));
  }

  /** Rewrites the stored files that lose rows, or all of them if the schema changes. */
  void keepStored(List<String> key) {

    stored
        .each()
        .filter(file -> file.drifts() || dropped.count(file) > 0)
        .forEachOrdered(
            file -> {
              removed.add(file.files().get(0).path());
              dropped.rewrite(file, staging, key).ifPresent(rewrites::add);
            });
  }

  private void add(FileRows fresh, TablePlan table) {
    // One file arrives by one rename, which disturbs no reader.
    boolean smallAppend =
        !stored.files().isEmpty() && removed.isEmpty() && fresh.bytes() <= MAX_JOINED_BYTES;
    for (FileRows rows :
        (smallAppend || table.storing().coalesces()) ? List.of(fresh) : fresh.each().toList()) {
      if (rows.files().size() <= 1 && dropped.count(rows) == 0) {
        added.addAll(rows.files());
      } else if (smallAppend && dropped.count(rows) == 0) {
        added.add(join(rows.files(), table));
      } else {
        dropped.rewrite(rows, staging, table.spec().storedKey()).ifPresent(rewrites::add);
      }
    }
  }

  private DataFile join(List<DataFile> files, TablePlan table) {
    DataFile file = DataFile.named(table.label(), plan.expected() + 1, 0);
    Concatenation joined =
        new Concatenation(staging.store(), files.stream().map(staging::path).toList());
    joined.writeTo(staging.path(file));
    Column first = stored.schema().boundsColumn(table.spec().storedKey());
    return file.holding(
        files.stream().mapToLong(DataFile::rows).sum(),
        joined.bytes(),
        first == null ? null : DataFile.boundsOf(files, first));
  }

  private FileRows staged(List<DataFile> files) {
    return FileRows.of(files, staging::locate, stored.schema());
  }
}
