package io.tidemark.transforms.merge.files;

import static java.util.stream.Collectors.joining;

import io.tidemark.options.PartitionBy;
import io.tidemark.transforms.engine.DuckSql;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.parquet.RowFile;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.TableSchema;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Divides rows into partitions by sorting them in the engine, which spills to disk. Only one file
 * is open at a time, so memory does not grow with the number of partitions.
 */
public final class PartitionSort {
  /**
   * One sort takes at least this much, so that a table of a few gigabytes gets few files for each
   * partition.
   */
  private static final long MIN_BATCH_BYTES = 1L << 30;

  private static final long MIN_FILE_BYTES = 32L << 20;
  private static final long MAX_FILE_BYTES = 256L << 20;

  private static final TableSchema ASSIGNMENTS =
      new TableSchema(
          List.of(
              new Column("file", ColumnType.of(ColumnType.Kind.INT32), null),
              new Column("position", ColumnType.of(ColumnType.Kind.INT64), null),
              new Column("part", ColumnType.of(ColumnType.Kind.INT32), null)));

  private static final class Partition {
    final int number;
    long rows;

    Partition(int number) {
      this.number = number;
    }
  }

  private final SqlEngine engine;
  private final Partitioning partitioning;

  public PartitionSort(SqlEngine engine, Partitioning partitioning) {
    this.engine = engine;
    this.partitioning = partitioning;
  }

  /**
   * Groups files into batches that workers can sort side by side. Each batch gives a file for each
   * partition that it meets, so more partitions make for larger batches.
   */
  public List<FileRows> batches(FileRows rows) {
    long batchBytes = MIN_BATCH_BYTES;
    if (rows.bytes() > MIN_BATCH_BYTES) {
      FileRows largest = Collections.max(rows.each(), Comparator.comparingLong(FileRows::bytes));
      int met = assign(largest, largest.sql(engine, partitioning.columns()), row -> {}).size();
      batchBytes = Math.max(MIN_BATCH_BYTES, met * MIN_FILE_BYTES);
    }
    List<Set<DataFile>> batches = new ArrayList<>();
    long bytes = batchBytes;
    for (DataFile file : rows.files()) {
      if (bytes >= batchBytes) {
        batches.add(new HashSet<>());
        bytes = 0;
      }
      batches.get(batches.size() - 1).add(file);
      bytes += file.bytes();
    }
    return batches.stream().map(batch -> rows.only(batch::contains)).toList();
  }

  /** Writes a rewrite's rows, in their order within each partition. */
  List<DataFile> write(Rewrite rewrite, RewriteOutput output) {
    FileRows input = rewrite.input();
    Map<String, Partition> partitions = new LinkedHashMap<>();
    String deciding = rewrite.remaining(engine, partitioning.columns());
    String assignments =
        engine.temporaryFile(
            UUID.randomUUID(),
            file ->
                RowFile.write(
                    file,
                    "",
                    ASSIGNMENTS,
                    sink -> partitions.putAll(assign(input, deciding, sink))));
    engine.execute(
        "CREATE OR REPLACE TEMP TABLE sorted AS SELECT * EXCLUDE (file, position, part) FROM %s JOIN %s USING (file, position) ORDER BY part, file, position"
            .formatted(input.sql(engine), DuckSql.readParquet(List.of(assignments))));
    long sorted = engine.queryLong("SELECT count(*) FROM sorted");
    if (sorted != rewrite.rows()) {
      throw RewriteOutput.altered(input, rewrite.rows(), sorted);
    }

    long rowsPerFile = Math.max(1, MAX_FILE_BYTES / (1 + input.bytes() / input.rows()));
    List<DataFile> files = new ArrayList<>();
    long start = 0;
    for (Map.Entry<String, Partition> partition : partitions.entrySet()) {
      long end = start + partition.getValue().rows;
      for (long left = Math.floorDiv(end - start - 1, rowsPerFile) + 1; left > 0; left--) {
        long rows = (end - start) / left;
        String slice =
            "(SELECT * FROM sorted WHERE rowid >= %s AND rowid < %s)"
                .formatted(start, start + rows);
        files.add(output.write(slice, rows).inPartition(partition.getKey()));
        start += rows;
      }
    }
    engine.execute("DROP TABLE sorted");
    return files;
  }

  /**
   * Passes on each row's file, position and partition number, and returns the partitions in the
   * order of their numbers.
   */
  private Map<String, Partition> assign(
      FileRows rows, String relation, Consumer<@Nullable Object[]> sink) {
    List<Column> columns = partitioning.columns();
    String values =
        columns.stream()
            .map(column -> DuckSql.withoutCalendar(rows.name(column), column.type()))
            .collect(joining(", "));
    Function<@Nullable Object[], String> partitioner = partitioning.partitioner();
    Map<String, Partition> partitions = new LinkedHashMap<>();
    engine.scan(
        "SELECT %s, file, position FROM %s".formatted(values, relation),
        row -> {
          Partition partition =
              partitions.computeIfAbsent(
                  partitioner.apply(row), text -> new Partition(partitions.size()));
          if (partitions.size() > PartitionBy.MAX_PARTITIONS) {
            throw new TidemarkException(
                "Its rows fall into more than %s partitions. Give --partitionBy a longer unit, or bucket(N)."
                    .formatted(PartitionBy.MAX_PARTITIONS));
          }
          partition.rows++;
          sink.accept(
              new Object[] {row[columns.size()], row[columns.size() + 1], partition.number});
        });
    return partitions;
  }
}
