package io.tidemark.transforms.sink.bigquery;

/** The calls and the jobs on one dataset. */
record Dataset(BigQueryApi api, QueryExecutor executor) {}
