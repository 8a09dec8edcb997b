package io.tidemark.transforms.parquet;

import com.google.common.io.CountingOutputStream;
import java.io.OutputStream;
import org.apache.parquet.io.DelegatingPositionOutputStream;
import org.apache.parquet.io.OutputFile;
import org.apache.parquet.io.PositionOutputStream;

/** Presents an open stream as the file that parquet-java wants to create. */
record StreamFile(OutputStream stream) implements OutputFile {
  @Override
  public PositionOutputStream create(long blockSizeHint) {
    CountingOutputStream counted = new CountingOutputStream(stream);
    return new DelegatingPositionOutputStream(counted) {
      @Override
      public long getPos() {
        return counted.getCount();
      }
    };
  }

  @Override
  public PositionOutputStream createOrOverwrite(long blockSizeHint) {
    return create(blockSizeHint);
  }

  @Override
  public boolean supportsBlockSize() {
    return false;
  }

  @Override
  public long defaultBlockSize() {
    return 0;
  }
}
