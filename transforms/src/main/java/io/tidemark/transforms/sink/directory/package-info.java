/** Targets that are folders of Parquet files, with a log beside them. */
@NullMarked
package io.tidemark.transforms.sink.directory;

import org.jspecify.annotations.NullMarked;
