/** BigQuery as the engine of a model's steps. */
@NullMarked
package io.tidemark.transforms.sink.bigquery.pushdown;

import org.jspecify.annotations.NullMarked;
