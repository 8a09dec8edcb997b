package io.tidemark.transforms.parquet;

import com.github.luben.zstd.Zstd;
import io.tidemark.options.Compression;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.compression.CompressionCodecFactory;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.xerial.snappy.Snappy;

/** Calls the codecs directly, because parquet-java's codec factory would load Hadoop. */
final class PageCompressor implements CompressionCodecFactory.BytesInputCompressor {
  /** The default of zstd and of parquet-java. */
  private static final int ZSTD_LEVEL = 3;

  private final Compression compression;
  private final PageBuffer compressed = new PageBuffer();

  PageCompressor(Compression compression) {
    this.compression = compression;
  }

  @Override
  @SuppressWarnings({"deprecation", "ByteBufferBackingArray"}) // A view of a page, not a copy.
  public BytesInput compress(BytesInput page) throws IOException {
    ByteBuffer input = page.toByteBuffer();
    int start = input.arrayOffset() + input.position();
    int size = input.remaining();
    int length =
        compression == Compression.ZSTD
            ? zstd(input.array(), start, size)
            : snappy(input.array(), start, size);
    return BytesInput.from(compressed.bytes, 0, length);
  }

  private int snappy(byte[] page, int start, int size) throws IOException {
    compressed.reserve(Snappy.maxCompressedLength(size));
    return Snappy.compress(page, start, size, compressed.bytes, 0);
  }

  private int zstd(byte[] page, int start, int size) {
    compressed.reserve(Math.toIntExact(Zstd.compressBound(size)));
    return (int)
        Zstd.compressByteArray(
            compressed.bytes, 0, compressed.bytes.length, page, start, size, ZSTD_LEVEL);
  }

  @Override
  public CompressionCodecName getCodecName() {
    return CompressionCodecName.valueOf(compression.name());
  }

  @Override
  public void release() {}
}
