package io.tidemark.transforms.parquet;

import io.tidemark.transforms.batch.ColumnVector;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.statistics.Statistics;
import org.jspecify.annotations.Nullable;

/** Encodes the values of one column that are not NULL. */
interface ValueEncoder {
  /** Adds the first values of a vector to the current page. */
  void append(ColumnVector vector, int count);

  /** Returns the size of the page so far and of the dictionary. */
  int bufferedBytes();

  /** Whether the page should end here. */
  boolean isPageFull();

  /** Adds the page's minimum and maximum to the statistics. Returns false if it holds a NaN. */
  boolean noteExtremes(Statistics<?> statistics);

  /** Writes the page's values, and starts the next page. */
  Encoding finishPage(PageBuffer page);

  /** Returns the dictionary that the row group's pages used, if any, and starts the next group. */
  @Nullable DictionaryPage finishRowGroup();
}
