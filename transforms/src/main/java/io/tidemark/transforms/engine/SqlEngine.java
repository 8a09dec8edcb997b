package io.tidemark.transforms.engine;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.batch.BatchBuilder;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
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

  /**
   * Returns the path under which queries can read a Parquet file of any store.
   *
   * @param columns the columns that they may read, or null for all. A column is named by the field
   *     id of its values if the file has ids, and otherwise by its position
   */
  String readable(String location, @Nullable Set<Integer> columns);

  /**
   * Creates a durable file in any store.
   *
   * @param writer has a query write to the given path, and says whether to keep the file
   * @return what the writer said
   */
  boolean write(String location, Predicate<String> writer);

  /**
   * Returns the path of a local file that lasts as long as the copies of other stores' files.
   *
   * @param key what the file holds. The file is written only at the first call with a key
   * @param writer creates the file, which is the root of the store that it is given
   */
  String temporaryFile(Object key, Consumer<Store> writer);

  Stores stores();

  /** Frees the room that files of other stores take here. Their paths are then no longer valid. */
  void releaseFiles();

  @Override
  void close();
}
