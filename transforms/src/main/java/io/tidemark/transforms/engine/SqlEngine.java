package io.tidemark.transforms.engine;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A connection to an engine that reads and writes Parquet. Temporary tables are its own. */
public interface SqlEngine extends AutoCloseable {
  void execute(String sql);

  /** Returns the result's rows, each value as text or null. */
  List<List<@Nullable String>> query(String sql);

  /** Returns the whole number that a query yields. */
  default long queryLong(String sql) {
    return Long.parseLong(requireNonNull(query(sql).get(0).get(0)));
  }

  @Override
  void close();
}
