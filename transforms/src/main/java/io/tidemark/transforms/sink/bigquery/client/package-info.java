/** BigQuery's REST API, jobs and SQL, which the target and the model engine share. */
@NullMarked
package io.tidemark.transforms.sink.bigquery.client;

import org.jspecify.annotations.NullMarked;
