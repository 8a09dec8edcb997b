/**
 * Iceberg tables in the layout of the Hadoop catalogue. Iceberg's library writes the metadata, and
 * Tidemark's writer the data and delete files.
 */
@NullMarked
package io.tidemark.transforms.sink.iceberg;

import org.jspecify.annotations.NullMarked;
