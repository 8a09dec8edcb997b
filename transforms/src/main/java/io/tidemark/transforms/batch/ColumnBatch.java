package io.tidemark.transforms.batch;

import java.util.List;

/**
 * Some rows, one vector per column. It is valid until the call that received it returns; then the
 * source refills the vectors.
 */
public record ColumnBatch(List<ColumnVector> columns, int rows) {
  /** Small enough that a batch stays in a core's cache from decoding to encoding. */
  public static final int MAX_ROWS = 1024;
}
