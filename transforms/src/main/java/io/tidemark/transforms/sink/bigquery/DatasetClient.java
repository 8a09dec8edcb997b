package io.tidemark.transforms.sink.bigquery;

/** The calls and the jobs on one dataset. */
record DatasetClient(BigQueryApi api, QueryExecutor executor) {}
