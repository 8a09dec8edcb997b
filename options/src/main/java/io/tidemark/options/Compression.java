package io.tidemark.options;

/** How the pages of a Parquet file are compressed. The names are Parquet's own. */
public enum Compression {
  SNAPPY,
  ZSTD
}
