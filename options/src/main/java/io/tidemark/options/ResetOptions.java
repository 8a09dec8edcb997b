package io.tidemark.options;

/** Options of {@code reset}. */
public interface ResetOptions extends StoredTablesOptions, BigQueryOptions {}
