/** Row-set operations on Parquet files, in DuckDB. */
@NullMarked
package io.tidemark.transforms.merge.files;

import org.jspecify.annotations.NullMarked;
