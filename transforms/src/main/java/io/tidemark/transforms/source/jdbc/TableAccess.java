package io.tidemark.transforms.source.jdbc;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.Source;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/**
 * Runs statements on tables so that the run's {@link TableWatch} can find and stop them.
 *
 * @param marks whether the database has such a watch
 */
record TableAccess(Link link, String runId, boolean marks) {
  TableAccess(JdbcSource source, String runId) {
    this(new Link(() -> source.open(runId)), runId, source.dialect().connector().canWatchTables());
  }

  /** Runners copy a job by serializing it, so a reader finds its run's watch by the run's id. */
  private static final Map<String, TableWatch> WATCHES = new ConcurrentHashMap<>();

  /** Makes a watch known to this process's readers, until the result is closed. */
  static Source.Watch publish(String runId, TableWatch watch) {
    WATCHES.put(runId, watch);
    return () -> {
      WATCHES.remove(runId, watch);
      watch.close();
    };
  }

  TableWatch watch() {
    return WATCHES.getOrDefault(runId, TableWatch.NONE);
  }

  <T> T read(SourceTable table, Function<Database, T> work) {
    requireWelcome(table);
    String mark = marks ? TableWatch.markOf(runId, table) : "";
    try {
      return link.read(database -> database.marked(mark, work));
    } catch (TidemarkException e) {
      requireWelcome(table);
      throw e;
    }
  }

  private void requireWelcome(SourceTable table) {
    Failure stopped = watch().gaveWay(table);
    if (stopped != null) {
      throw new TidemarkException(stopped);
    }
  }
}
