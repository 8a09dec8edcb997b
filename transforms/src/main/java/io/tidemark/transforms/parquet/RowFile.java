package io.tidemark.transforms.parquet;

import io.tidemark.options.Compression;
import io.tidemark.transforms.batch.BatchBuilder;
import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.store.Store;
import java.io.IOException;
import java.io.OutputStream;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Writes rows of Java objects to a Parquet file. */
public final class RowFile {
  public static final long ROW_GROUP_BYTES = 32L << 20;

  private RowFile() {}

  /**
   * Returns the file's size.
   *
   * @param rows passes each row, in the form that {@link BatchBuilder} takes, to the consumer it is
   *     given
   */
  public static long write(
      Store store, String path, TableSchema schema, Consumer<Consumer<@Nullable Object[]>> rows) {
    return write(store, path, schema, Compression.SNAPPY, rows, batch -> {});
  }

  /** Writes the file, and passes each batch to {@code check} before it is written. */
  public static long write(
      Store store,
      String path,
      TableSchema schema,
      Compression compression,
      Consumer<Consumer<@Nullable Object[]>> rows,
      Consumer<ColumnBatch> check) {
    try (OutputStream out = store.create(path)) {
      BatchWriter writer =
          new BatchWriter(
              schema,
              out,
              Math.min(
                  ROW_GROUP_BYTES,
                  Runtime.getRuntime().maxMemory()
                      / 8
                      / Runtime.getRuntime().availableProcessors()),
              compression);
      BatchBuilder batches =
          new BatchBuilder(
              schema.columns().stream().map(Column::type).toList(),
              batch -> {
                check.accept(batch);
                try {
                  writer.write(batch);
                } catch (IOException e) {
                  throw store.failure(path, e);
                }
              });
      rows.accept(batches::add);
      batches.flush();
      return writer.finish();
    } catch (IOException e) {
      throw store.failure(path, e);
    }
  }
}
