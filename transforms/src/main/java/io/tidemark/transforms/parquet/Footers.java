package io.tidemark.transforms.parquet;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.transforms.store.Store;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.Util;
import org.apache.parquet.format.converter.ParquetMetadataConverter;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;

/** Reads the end of a Parquet file: the metadata, its length, and the magic bytes PAR1. */
public final class Footers {
  private static final int TRAILER_BYTES = 8;

  private Footers() {}

  /** Returns the offset at which the metadata of a file of the given size starts. */
  public static long start(Store store, String path, long size) throws IOException {
    try (InputStream in = store.open(path, Math.max(0, size - TRAILER_BYTES))) {
      byte[] trailer = in.readNBytes(TRAILER_BYTES);
      long start =
          trailer.length < TRAILER_BYTES
              ? -1
              : size
                  - TRAILER_BYTES
                  - ByteBuffer.wrap(trailer).order(ByteOrder.LITTLE_ENDIAN).getInt();
      if (start < 0 || start > size) {
        throw new IOException("it is not a whole Parquet file");
      }
      return start;
    }
  }

  static FileMetaData read(Store store, String path, long size) throws IOException {
    try (InputStream in = new BufferedInputStream(store.open(path, start(store, path, size)))) {
      return Util.readFileMetaData(in);
    }
  }

  /** Returns the metadata of a file as parquet-java describes it. */
  public static ParquetMetadata describe(Store store, String path, long size) {
    try {
      return new ParquetMetadataConverter().fromParquetMetadata(read(store, path, size));
    } catch (IOException e) {
      throw store.failure(path, e);
    }
  }

  /** Returns the end of a file with the given metadata. */
  static byte[] serialize(FileMetaData metadata) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    try {
      Util.writeFileMetaData(metadata, out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    out.writeBytes(
        ByteBuffer.allocate(Integer.BYTES)
            .order(ByteOrder.LITTLE_ENDIAN)
            .putInt(out.size())
            .array());
    out.writeBytes(magic());
    return out.toByteArray();
  }

  static byte[] magic() {
    return "PAR1".getBytes(UTF_8);
  }
}
