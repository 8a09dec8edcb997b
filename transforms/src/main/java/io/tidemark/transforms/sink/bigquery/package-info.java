/** Tables in a BigQuery dataset. */
@NullMarked
package io.tidemark.transforms.sink.bigquery;

import org.jspecify.annotations.NullMarked;
