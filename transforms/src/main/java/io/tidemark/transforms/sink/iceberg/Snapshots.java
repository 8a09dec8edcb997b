package io.tidemark.transforms.sink.iceberg;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.fault.Parallel;
import io.tidemark.transforms.parquet.Footers;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.sink.iceberg.IcebergChanges.PositionDeletes;
import io.tidemark.transforms.store.Store;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Table;
import org.apache.iceberg.parquet.ParquetUtil;

/** Adds the snapshots of one commit to a table. */
final class Snapshots {
  /** The property of a snapshot that names its run. */
  static final String RUN_ID = "tidemark.run-id";

  private static final int FOOTERS_AT_ONCE = 16;

  private final Table table;
  private final LiveFiles live;
  private final Store store;
  private final String folder;
  private final String runId;

  /** The delete file that this commit gives to a stored file, by that file's path. */
  private final Map<String, DeleteFile> newDeletes = new HashMap<>();

  /** Takes the folder of the store in which the commit's files lie. */
  Snapshots(Table table, LiveFiles live, Store store, String folder, String runId) {
    this.runId = runId;
    this.table = table;
    this.live = live;
    this.store = store;
    this.folder = folder;
  }

  void add(IcebergChanges changes, long entry) {
    Map<Boolean, List<DataFile>> byIsFolded =
        changes.added().stream()
            .collect(
                Collectors.partitioningBy(
                    file -> !changes.folded().isEmpty() && file.run() != entry));
    changeRows(changes, describe(requireNonNull(byIsFolded.get(false))));
    if (!changes.folded().isEmpty()) {
      RewriteFiles rewrite =
          table
              .newRewrite()
              .set(RUN_ID, runId)
              .validateFromSnapshot(table.currentSnapshot().snapshotId());
      for (DataFile file : changes.folded()) {
        FileScanTask task = live.taskOf(file);
        rewrite.deleteFile(task.file());
        DeleteFile replaced = newDeletes.get(file.path());
        (replaced != null ? List.of(replaced) : LiveFiles.ownDeletes(task))
            .forEach(rewrite::deleteFile);
      }
      describe(requireNonNull(byIsFolded.get(true))).forEach(rewrite::addFile);
      rewrite.commit();
    }
  }

  /** A commit that only adds rows is an append, which other engines can read incrementally. */
  private void changeRows(IcebergChanges changes, List<org.apache.iceberg.DataFile> added) {
    if (changes.deletes().isEmpty() && changes.files().removed().isEmpty()) {

      if (!added.isEmpty()) {
        AppendFiles append = table.newAppend().set(RUN_ID, runId);
        added.forEach(append::appendFile);
        append.commit();
      }
      return;
    }
    RowDelta delta =
        table
            .newRowDelta()
            .set(RUN_ID, runId)
            .validateFromSnapshot(table.currentSnapshot().snapshotId());
    added.forEach(delta::addRows);
    for (DataFile file : changes.files().removed()) {
      FileScanTask task = live.taskOf(file);
      delta.removeRows(task.file());
      LiveFiles.ownDeletes(task).forEach(delta::removeDeletes);
    }
    for (PositionDeletes deletes : changes.deletes()) {
      FileScanTask task = live.taskOf(deletes.stored());
      DeleteFile file =
          deletes
              .positions()
              .describe(task.spec(), task.file().partition(), task.file().location());
      newDeletes.put(deletes.stored().path(), file);
      delta.addDeletes(file);
      LiveFiles.ownDeletes(task).forEach(delta::removeDeletes);
    }
    delta.commit();
  }

  /** The metrics in a manifest let readers skip files. */
  private List<org.apache.iceberg.DataFile> describe(List<DataFile> files) {
    MetricsConfig config = MetricsConfig.forTable(table);
    return Parallel.map(
        files,
        FOOTERS_AT_ONCE,
        file -> {
          String path = folder + "/" + file.name();
          var footer = Footers.describe(store, path, file.bytes());
          return DataFiles.builder(table.spec())
              .withPath(store.locate(path))
              .withFormat(FileFormat.PARQUET)
              .withPartition(IcebergPartitioning.valuesOf(file, table.spec()))
              .withFileSizeInBytes(file.bytes())
              .withMetrics(ParquetUtil.footerMetrics(footer, Stream.empty(), config))
              .withSplitOffsets(ParquetUtil.getSplitOffsets(footer))
              .build();
        });
  }
}
