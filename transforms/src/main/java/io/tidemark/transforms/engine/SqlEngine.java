package io.tidemark.transforms.engine;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A connection to an engine that reads and writes Parquet. Temporary tables are its own. */
public interface SqlEngine extends AutoCloseable {
  default void execute(String sql) {
    query(sql);
  }

  /** Passes on the result's rows as they come, in the form that {@link BatchBuilder} takes. */
  void scan(String sql, Consumer<@Nullable Object[]> sink);

  /** Returns the result's rows, each value as text or null. */
  List<List<@Nullable String>> query(String sql);

  /** Returns the whole number that a query yields. */
  default long queryLong(String sql) {
    return Long.parseLong(requireNonNull(query(sql).get(0).get(0)));
  }

  @Override
  void close();
}
