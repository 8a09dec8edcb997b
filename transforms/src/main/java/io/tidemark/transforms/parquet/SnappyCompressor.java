package io.tidemark.transforms.parquet;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.compression.CompressionCodecFactory;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.xerial.snappy.Snappy;

/** Calls Snappy directly, because parquet-java's codec factory would load Hadoop. */
final class SnappyCompressor implements CompressionCodecFactory.BytesInputCompressor {
  private final PageBuffer compressed = new PageBuffer();

  @Override
  @SuppressWarnings({"deprecation", "ByteBufferBackingArray"}) // A view of a page, not a copy.
  public BytesInput compress(BytesInput page) throws IOException {
    ByteBuffer input = page.toByteBuffer();
    compressed.reserve(Snappy.maxCompressedLength(input.remaining()));
    int length =
        Snappy.compress(
            input.array(),
            input.arrayOffset() + input.position(),
            input.remaining(),
            compressed.bytes,
            0);
    return BytesInput.from(compressed.bytes, 0, length);
  }

  @Override
  public CompressionCodecName getCodecName() {
    return CompressionCodecName.SNAPPY;
  }

  @Override
  public void release() {}
}
