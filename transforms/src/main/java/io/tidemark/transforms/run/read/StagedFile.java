package io.tidemark.transforms.run.read;

import io.tidemark.options.Compression;
import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.batch.LongVector;
import io.tidemark.transforms.parquet.BatchWriter;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.DataFile.KeyBounds;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.store.Store;
import java.io.IOException;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A range's file. It is created by the first row, and deleted if it is closed unfinished. */
final class StagedFile implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(StagedFile.class);
  private final Store store;
  private final String path;
  private final DataFile named;
  private final TableSchema schema;
  private final long rowGroupBytes;
  private final Compression compression;

  private @Nullable Column boundsColumn;
  private @Nullable OutputStream out;
  private @Nullable BatchWriter writer;
  private long rows;
  private long min = Long.MAX_VALUE;
  private long max = Long.MIN_VALUE;

  StagedFile(
      Store store,
      String staging,
      DataFile named,
      TableSchema schema,
      TableSpec spec,
      long rowGroupBytes,
      Compression compression) {
    this.compression = compression;
    this.store = store;
    this.named = named;
    this.path = staging + "/" + named.name();
    this.schema = schema;
    this.rowGroupBytes = rowGroupBytes;
    this.boundsColumn = schema.boundsColumn(spec.storedKey());
  }

  void write(ColumnBatch batch) {
    try {
      if (writer == null) {
        out = store.create(path);
        writer = new BatchWriter(schema, out, rowGroupBytes, compression);
      }
      writer.write(batch);
    } catch (IOException e) {
      throw store.failure(path, e);
    }
    if (boundsColumn != null) {
      widenBounds(
          (LongVector) batch.columns().get(schema.columns().indexOf(boundsColumn)), batch.rows());
    }
    rows += batch.rows();
  }

  private void widenBounds(LongVector keys, int count) {
    for (int i = 0; i < count; i++) {
      if (keys.nulls[i]) {
        boundsColumn = null;
      }
      min = Math.min(min, keys.values[i]);
      max = Math.max(max, keys.values[i]);
    }
  }

  /** Returns the finished file, or null if there were no rows. */
  @Nullable DataFile finish() {
    if (writer == null) {
      return null;
    }
    try {
      long bytes = writer.finish();
      out = null;
      KeyBounds keys = boundsColumn == null ? null : new KeyBounds(boundsColumn.name(), min, max);
      return named.holding(rows, bytes, keys);
    } catch (IOException e) {
      throw store.failure(path, e);
    }
  }

  @Override
  public void close() {
    if (out != null) {
      // An object appears only when its stream is closed.
      try {
        out.close();
      } catch (IOException e) {
        // Whatever stopped the write is already on its way to the caller.
        LOG.info("Could not close the unfinished file {}", path, e);
      }
      store.delete(path);
    }
  }
}
