package io.tidemark.transforms.source.dialects;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.TableWatch;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * Tells whether a table was truncated or rebuilt between two of its ranges. The catalogue does not
 * show that, but InnoDB refuses to read such a table under a snapshot from before.
 */
final class MySqlWitness {
  private static final Failure UNKNOWN =
      new Failure(
          Failure.Kind.CONTESTED,
          "The run lost its connection for a while, and the table may have been truncated"
              + " meanwhile. Check the network, or raise --retryCount.");

  /**
   * Where a table's first range began.
   *
   * @param statements the server's start, and how many statements since could have emptied a table
   */
  private record Begun(MySqlProbes under, String statements) {}

  private final Duration stallTimeout;
  private final Map<String, Begun> tables = new HashMap<>();

  MySqlWitness(Duration stallTimeout) {
    this.stallTimeout = stallTimeout;
  }

  void begin(MySqlProbes probes, SourceTable table) {
    probes.holdSnapshot(stallTimeout);
    tables.computeIfAbsent(
        table.label(), label -> new Begun(probes, statements(probes.database())));
  }

  void requireSame(MySqlProbes probes, SourceTable table, Range range) {
    Begun begun = tables.get(table.label());
    if (begun == null) {
      return;
    }
    if (!begun.under().equals(probes)) {
      // A new snapshot serves as well as the lost one if no table at all was emptied in between.
      probes.holdSnapshot(stallTimeout);
      if (!statements(probes.database()).equals(begun.statements())) {
        throw new TidemarkException(UNKNOWN);
      }
      tables.put(table.label(), new Begun(probes, begun.statements()));
    }
    if (probes.isNewerThanSnapshot(table, range)) {
      throw new TidemarkException(TableWatch.CHANGED);
    }
  }

  private static String statements(Database database) {
    return new MySqlServerFacts().started(database)
        + " "
        + MySqlServerFacts.status(database, "Com_truncate", "Com_alter_table");
  }
}
