package io.tidemark.transforms.batch;

import java.util.List;

/**
 * Rows as one vector per column. A batch is valid only during the call that receives it, because
 * the source then refills the vectors.
 */
public record ColumnBatch(List<ColumnVector> columns, int rows) {
  /** Small enough that a batch stays in a core's cache from decoding to encoding. */
  public static final int MAX_ROWS = 1024;
}
