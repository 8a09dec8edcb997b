/**
 * The one writer of extracted rows. It fills a page of each column at a time, because a call per
 * value into parquet-java costs more than all the rest; compression, page headers, indexes and the
 * footer are the library's.
 */
@NullMarked
package io.tidemark.transforms.parquet;

import org.jspecify.annotations.NullMarked;
