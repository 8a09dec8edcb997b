package io.tidemark.transforms.sink.iceberg;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.parquet.RowFile;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.HiddenRows;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.store.Json;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.deletes.BaseDVFileWriter;
import org.apache.iceberg.deletes.DVFileWriter;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.util.ContentFileUtil;
import org.jspecify.annotations.Nullable;

/**
 * A position delete file, or a deletion vector within a Puffin file.
 *
 * @param vector null for a position delete file
 */
record StoredDeletes(String location, long bytes, long count, @Nullable Vector vector)
    implements HiddenRows {
  private static final String PREFIX = "deletes-";
  private static final TableSchema COLUMNS =
      new TableSchema(
          List.of(
              new Column("file_path", ColumnType.of(ColumnType.Kind.TEXT), null),
              new Column("pos", ColumnType.of(ColumnType.Kind.INT64), null)),
          Map.of(
              "file_path",
              MetadataColumns.DELETE_FILE_PATH.fieldId(),
              "pos",
              MetadataColumns.DELETE_FILE_POS.fieldId()));

  /** Where a vector lies in its file, and the data file that it applies to. */
  record Vector(long offset, int length, String dataFile) implements Serializable {}

  static boolean isOurs(String location) {
    return DataFile.nameOf(location).startsWith(PREFIX);
  }

  static StoredDeletes of(DeleteFile file) {
    Vector vector =
        ContentFileUtil.isDV(file)
            ? new Vector(
                file.contentOffset(),
                Math.toIntExact(file.contentSizeInBytes()),
                file.referencedDataFile())
            : null;
    return new StoredDeletes(
        StoreFileIO.normalized(file.location()),
        file.fileSizeInBytes(),
        file.recordCount(),
        vector);
  }

  /**
   * Stages a file with the deleted positions of one data file.
   *
   * @param dataFile its location, spelt as in the manifest, with which readers compare it
   * @param positions passes them, in order, to the consumer that it is given
   */
  static StoredDeletes write(
      StagingArea staging, boolean asVector, String dataFile, Consumer<LongConsumer> positions) {
    String location =
        staging
            .store()
            .locate(
                "%s/%s%s.%s"
                    .formatted(
                        staging.staging(),
                        PREFIX,
                        UUID.randomUUID(),
                        asVector ? "puffin" : "parquet"));
    Stores stores = staging.engine().stores();
    if (!asVector) {
      return writeParquet(stores.at(location), dataFile, positions);
    }
    DVFileWriter writer =
        new BaseDVFileWriter(
            () -> new StoreFileIO(stores).newOutputFile(location), earlier -> null);
    try (writer) {
      positions.accept(
          position -> writer.delete(dataFile, position, PartitionSpec.unpartitioned(), null));
    } catch (IOException e) {
      throw stores.at(location).failure("", e);
    }
    return of(writer.result().deleteFiles().get(0));
  }

  private static StoredDeletes writeParquet(
      Store file, String dataFile, Consumer<LongConsumer> positions) {
    byte[] path = dataFile.getBytes(UTF_8);
    AtomicLong count = new AtomicLong();
    long bytes =
        RowFile.write(
            file,
            "",
            COLUMNS,
            sink ->
                positions.accept(
                    position -> {
                      count.incrementAndGet();
                      sink.accept(new Object[] {path, position});
                    }));
    return new StoredDeletes(file.locate(""), bytes, count.get(), null);
  }

  /** Describes these deletes to Iceberg, as those of one data file. */
  DeleteFile describe(PartitionSpec spec, @Nullable StructLike partition, String dataFile) {
    FileMetadata.Builder file =
        FileMetadata.deleteFileBuilder(spec)
            .ofPositionDeletes()
            .withPath(location)
            .withFormat(vector == null ? FileFormat.PARQUET : FileFormat.PUFFIN)
            .withPartition(partition)
            .withReferencedDataFile(dataFile)
            .withRecordCount(count)
            .withFileSizeInBytes(bytes);
    return (vector == null
            ? file
            : file.withContentOffset(vector.offset).withContentSizeInBytes(vector.length))
        .build();
  }

  @Override
  public String readable(SqlEngine engine) {
    if (vector == null) {
      return engine.readable(location, null);
    }
    Vector own = vector;
    return engine.temporaryFile(
        this,
        file -> writeParquet(file, own.dataFile, read(engine.stores().at(location), own)::forEach));
  }

  private PositionDeleteIndex read(Store file, Vector own) {
    try (InputStream in = file.open("", own.offset)) {
      return PositionDeleteIndex.deserialize(
          in.readNBytes(own.length), describe(PartitionSpec.unpartitioned(), null, own.dataFile));
    } catch (IOException e) {
      throw file.failure("", e);
    } catch (IllegalArgumentException e) {
      throw Json.damaged(location, Failure.innermostLine(e), e);
    }
  }
}
