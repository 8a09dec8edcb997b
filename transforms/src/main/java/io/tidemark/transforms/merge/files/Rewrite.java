package io.tidemark.transforms.merge.files;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.engine.DuckSql;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Column;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The one way in which stored rows are written again: files in, files out, in the schema that they
 * are to have and without the rows that were dropped. It gives one file, unless the rows belong to
 * several partitions.
 *
 * @param rows how many stay
 * @param dropped the file that lists the rows to leave out, or null if every row stays
 * @param boundsColumn the column whose bounds the manifest keeps, or null
 * @param partitioning null if the table has no partitions
 */
public record Rewrite(
    FileRows input,
    long rows,
    @Nullable String dropped,
    @Nullable Column boundsColumn,
    @Nullable Partitioning partitioning)
    implements Serializable {
  public Rewrite into(@Nullable Partitioning partitions) {
    return new Rewrite(input, rows, dropped, boundsColumn, partitions);
  }

  /** Writes the files under new names in a staging folder, durably, and describes them. */
  public List<DataFile> run(StagingArea staging) {
    SqlEngine engine = staging.engine();
    try {
      RewriteOutput output = new RewriteOutput(staging, input, boundsColumn);
      String known = partitioning == null ? null : partitioning.knownFor(input);
      if (partitioning != null && known == null) {
        return new PartitionSort(engine, partitioning).write(this, output);
      }
      return List.of(
          Patch.write(this, staging, output)
              .orElseGet(() -> output.write(remaining(engine, input.schema().columns()), rows))
              .inPartition(known));
    } finally {
      engine.releaseFiles();
    }
  }

  /** Returns a relation of some columns of the rows that stay. */
  String remaining(SqlEngine engine, List<Column> columns) {
    String all = input.sql(engine, columns);
    return dropped == null ? all : DroppedRows.without(input, all, droppedRows(engine));
  }

  String droppedRows(SqlEngine engine) {
    return DuckSql.readParquet(List.of(engine.readable(requireNonNull(dropped), null)));
  }
}
