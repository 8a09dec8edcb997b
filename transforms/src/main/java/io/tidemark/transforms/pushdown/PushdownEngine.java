package io.tidemark.transforms.pushdown;

import io.tidemark.options.model.Join;
import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.store.Stores;
import java.io.Serializable;
import java.util.UUID;

/**
 * A connection to something that runs SQL over named tables. Names are in lower case and belong to
 * the connection. An engine retries transient errors itself, and throws a {@link TidemarkException}
 * only for what cannot be recovered.
 */
public interface PushdownEngine extends AutoCloseable {
  /**
   * What a connection works with.
   *
   * @param folder for the run's temporary files, which the run removes
   */
  record Context(String runId, Stores stores, String folder) implements Serializable {
    /** Returns the location of a new file. */
    public String newFile() {
      return stores.at(folder).locate(UUID.randomUUID() + ".parquet");
    }
  }

  /** Comes before every other call. It must not connect yet. */
  void open(Context context);

  /** Called once, on a connection of its own, before the first step. */
  default void onRunStart() {}

  /** Called once after the last step, even if a step failed, to remove the run's leftovers. */
  default void onRunFinish(boolean succeeded) {}

  /** Whether a table can be pushed as it is. Files always can. */
  default boolean takes(MemoryTable table) {
    return table instanceof MemoryTable.Files;
  }

  /**
   * Makes rows known under a name. Rows that are in the engine already are not moved.
   *
   * @param cached whether they should be kept ready for repeated use
   */
  void push(String name, MemoryTable table, boolean cached);

  /** Returns a table's rows as files. */
  MemoryTable.Files pull(String name);

  /** Returns a table in a form that outlives this connection, moving it only if it must. */
  default MemoryTable keep(String name) {
    return pull(name);
  }

  /** Whether there is such a table. It waits for a push that is under way. */
  boolean exists(String name);

  /** Runs a query, and keeps its result under a name. Returns the number of rows. */
  long query(String name, String sql);

  /** Whether a join can run here, judged by its definition. If not, the Beam runner runs it. */
  boolean canJoin(Join join);

  /** Runs a join, and keeps its result under a name. Returns the number of rows. */
  default long join(String name, Join join) {
    return query(name, JoinSql.of(join, this::queries));
  }

  /** Returns a table to describe and measure. The engine closes it, not the caller. */
  TableQueries queries(String name);

  /** Forgets a table, if it exists, and frees what the engine made for it. */
  void cleanup(String name);

  @Override
  void close();
}
