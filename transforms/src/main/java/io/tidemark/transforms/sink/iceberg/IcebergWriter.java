package io.tidemark.transforms.sink.iceberg;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.merge.FileRowSet;
import io.tidemark.transforms.merge.RowSet;
import io.tidemark.transforms.merge.files.DroppedRows;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.merge.files.Rewrite;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.parquet.RowFile;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.FileChanges;
import io.tidemark.transforms.sink.RowChanges;
import io.tidemark.transforms.sink.TargetState;
import io.tidemark.transforms.sink.TargetWriter;
import io.tidemark.transforms.sink.iceberg.IcebergChanges.PositionDeletes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.apache.iceberg.MetadataColumns;
import org.jspecify.annotations.Nullable;

/**
 * Turns the result of a merge into new data files and position deletes, and picks the stored files
 * that are worth folding.
 */
final class IcebergWriter implements TargetWriter {
  private static final TableSchema DELETES =
      new TableSchema(
          List.of(
              new Column("file_path", ColumnType.of(ColumnType.Kind.TEXT), null),
              new Column("pos", ColumnType.of(ColumnType.Kind.INT64), null)),
          Map.of(
              "file_path",
              MetadataColumns.DELETE_FILE_PATH.fieldId(),
              "pos",
              MetadataColumns.DELETE_FILE_POS.fieldId()));

  private static final long SMALL_BYTES = 32L << 20;
  private static final long MAX_FOLDED_BYTES = 128L << 20;
  private static final int MIN_FOLDED_FILES = 8;
  private static final long MIN_FOLDED_DELETES = 10_000;

  private final StagingArea staging;
  private final TargetPlan plan;
  private final TargetState state;
  private final String location;
  private final Supplier<LiveFiles> live;
  private @Nullable FileRowSet rows;

  IcebergWriter(
      StagingArea staging,
      TargetPlan plan,
      TargetState state,
      String location,
      Supplier<LiveFiles> live) {
    this.staging = staging;
    this.plan = plan;
    this.state = state;
    this.location = location;
    this.live = live;
  }

  @Override
  public RowSet rowsOf(TablePlan table, DroppedRows dropped) {
    rows =
        new FileRowSet(dropped, table.spec(), state.rowsOf(table.label(), location, plan.drift()));
    return rows;
  }

  /**
   * Decides what becomes of each stored file. The first case that applies decides:
   *
   * <ol>
   *   <li>It goes if none of its rows stays.
   *   <li>It gets a new delete file if it loses rows.
   * </ol>
   *
   * <p>A file that stays is also folded if the schema change needs that, if it has lost a third of
   * its rows, or with other small files.
   */
  @Override
  public RowChanges finish(List<TablePlan> merged) {
    TablePlan table = merged.get(0);
    FileRowSet result = requireNonNull(rows);
    DroppedRows dropped = result.dropped();
    List<String> key = table.spec().storedKey();
    List<DataFile> added = new ArrayList<>();
    List<Rewrite> rewrites = new ArrayList<>();
    for (FileRows fresh :
        table.storing().coalesces() ? List.of(result.added()) : result.added().each()) {
      if (fresh.files().size() <= 1 && dropped.count(fresh) == 0) {
        added.addAll(fresh.files());
      } else {
        dropped.rewrite(fresh, staging, key).ifPresent(rewrites::add);
      }
    }

    FileRows stored = state.rowsOf(table.label(), location, plan.drift());
    boolean rewritesAll = mustRewriteAll(table.spec());
    List<DataFile> removed = new ArrayList<>(state.lostFiles(table.label()));
    List<PositionDeletes> deletes = new ArrayList<>();
    List<List<DataFile>> groups = new ArrayList<>();
    List<DataFile> others = new ArrayList<>();
    for (FileRows one : stored.each()) {
      DataFile file = one.files().get(0);
      if (result.isReplaced() || dropped.remainingCount(one) == 0) {
        removed.add(file);
        continue;
      }
      PositionDeletes positions = dropped.count(file) == 0 ? null : writeDeletes(one, dropped);
      if (positions != null) {
        deletes.add(positions);
      }
      long deleted = positions == null ? 0 : positions.positions().rows();
      if (rewritesAll
          || (deleted >= MIN_FOLDED_DELETES && 2 * deleted >= dropped.remainingCount(one))) {
        groups.add(List.of(file));
      } else {
        others.add(file);
      }
    }
    groups.add(smallFilesToFold(others));
    groups.forEach(
        group ->
            dropped
                .rewrite(stored.only(Set.copyOf(group)::contains), staging, key)
                .ifPresent(rewrites::add));
    return new IcebergChanges(
        new FileChanges(added, removed, rewrites, false),
        deletes,
        groups.stream().flatMap(List::stream).toList(),
        table.spec(),
        result.isReplaced());
  }

  /**
   * Iceberg would only hide a column that is dropped. One that the user has excluded must leave the
   * files.
   */
  private boolean mustRewriteAll(TableSpec spec) {
    TableSchema stored = state.schema();
    return stored != null
        && (IcebergSchemas.needsRewrite(stored, plan.drift())
            || spec.table().columns().stream()
                .anyMatch(
                    column ->
                        stored.forSource(column.name()) != null
                            && plan.drift().schema().forSource(column.name()) == null));
  }

  /**
   * Returns the smallest files, provided that the largest of them is at most half of the result. A
   * row is then written again only a few times, however many runs follow.
   */
  private static List<DataFile> smallFilesToFold(List<DataFile> files) {
    List<DataFile> small =
        files.stream()
            .filter(file -> file.bytes() < SMALL_BYTES)
            .sorted(Comparator.comparingLong(DataFile::bytes))
            .toList();
    int count = 0;
    long bytes = 0;
    for (int i = 0; i < small.size() && bytes < MAX_FOLDED_BYTES; i++) {
      count = small.get(i).bytes() <= bytes ? i + 1 : count;
      bytes += small.get(i).bytes();
    }
    return count < MIN_FOLDED_FILES ? List.of() : small.subList(0, count);
  }

  private PositionDeletes writeDeletes(FileRows one, DroppedRows dropped) {
    DataFile stored = one.files().get(0);
    // Readers compare this text with the one in the manifest.
    byte[] path = live.get().taskOf(stored).file().location().getBytes(UTF_8);
    DataFile named =
        new DataFile("deletes-" + UUID.randomUUID() + ".parquet", stored.source(), 0, 0, 0, null);
    AtomicLong count = new AtomicLong();
    long bytes =
        RowFile.write(
            staging.store(),
            staging.path(named),
            DELETES,
            sink ->
                dropped.scanPositions(
                    one,
                    position -> {
                      count.incrementAndGet();
                      sink.accept(new Object[] {path, position});
                    }));
    return new PositionDeletes(stored, named.holding(count.get(), bytes, null));
  }
}
