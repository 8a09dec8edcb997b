package io.tidemark.transforms.sink.bigquery.client;

/** The calls and the jobs on one dataset. */
public record DatasetClient(BigQueryApi api, QueryExecutor executor) {}
