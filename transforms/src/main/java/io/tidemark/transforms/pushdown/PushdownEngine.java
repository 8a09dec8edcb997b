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

  /**
   * The same after the last step, whether or not any failed. It removes what the run has left in
   * the engine.
   */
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

  /**
   * Says, from its definition alone, whether a join can run here. If not, it runs on the Beam
   * runner.
   */
  boolean canJoin(Join join);

  /** Like {@link #query}. */
  default long join(String name, Join join) {
    return query(name, JoinSql.of(join, this::queries));
  }

  /**
   * Returns a table to be described and measured. It is closed with the engine, not by its user.
   */
  TableQueries queries(String name);

  /** Forgets a table, if it exists, and frees what the engine made for it. */
  void cleanup(String name);

  @Override
  void close();
}
