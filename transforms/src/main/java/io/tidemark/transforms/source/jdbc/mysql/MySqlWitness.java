package io.tidemark.transforms.source.jdbc.mysql;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.TableWatch;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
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

  private static final Failure UNWATCHED =
      new Failure(
          Failure.Kind.CONTESTED,
          "Another session truncated or altered a table at a moment when the run could not tell"
              + " which. Copy it when the server is quieter, or raise --retryCount.");

  /**
   * What the server has done so far, to any table.
   *
   * @param emptying the server's start, and how many statements since could have emptied a table
   * @param creating how many could have put a new table in the place of another
   */
  private record Statements(String emptying, String creating) {
    static Statements of(Database database) {
      return new Statements(
          new MySqlServerFacts().started(database)
              + " "
              + MySqlServerFacts.status(database, "Com_truncate", "Com_alter_table"),
          String.valueOf(MySqlServerFacts.status(database, "Com_create_table")));
    }
  }

  /**
   * The state of the server when a table's first range began, or when the table was last known to
   * be unchanged.
   */
  private record Begun(SourceTable table, MySqlProbes under, Statements statements) {}

  private final Duration stallTimeout;
  private final Map<String, Begun> tables = new HashMap<>();

  /** The failures that earlier snapshots showed, by the table's label. */
  private final Map<String, Failure> failures = new HashMap<>();

  MySqlWitness(Duration stallTimeout) {
    this.stallTimeout = stallTimeout;
  }

  void begin(MySqlProbes probes, SourceTable table) {
    probes.holdSnapshot(stallTimeout);
    tables.computeIfAbsent(
        table.label(), label -> new Begun(table, probes, Statements.of(probes.database())));
  }

  /**
   * Fails if a table may have been emptied or replaced since its first range.
   *
   * <ol>
   *   <li>If the snapshot was lost with its connection, no table at all may have been emptied
   *       since.
   *   <li>For most tables, InnoDB says whether the table is newer than the snapshot.
   *   <li>A partitioned table is unchanged if the server has run no statement that could change it.
   *       Otherwise its partitions are compared with the snapshot.
   * </ol>
   */
  void requireSame(MySqlProbes probes, SourceTable table, Range range) {
    Begun begun = tables.get(table.label());
    if (begun == null) {
      return;
    }
    if (!begun.under().equals(probes)) {
      // A new snapshot serves as well as the lost one if no table at all was emptied in between.
      probes.holdSnapshot(stallTimeout);
      if (!Statements.of(probes.database()).emptying().equals(begun.statements().emptying())) {
        throw new TidemarkException(UNKNOWN);
      }
      tables.put(table.label(), new Begun(table, probes, begun.statements()));
    }
    MySqlProbes.Age age = probes.ageOf(table, range);
    if (age == MySqlProbes.Age.NEWER) {
      throw new TidemarkException(TableWatch.CHANGED);
    } else if (age == MySqlProbes.Age.UNKNOWN) {
      Statements now = Statements.of(probes.database());
      if (!now.equals(begun.statements())) {
        if (probes.isMariaDb()) {
          renewSnapshot(probes, now);
        } else if (probes.hasNewerPartition(table)) {
          throw new TidemarkException(TableWatch.CHANGED);
        }
      }
    }
    Failure failure = failures.get(table.label());
    if (failure != null) {
      throw new TidemarkException(failure);
    }
  }

  /** Checks every table that relies on the old snapshot, and then takes a new one. */
  private void renewSnapshot(MySqlProbes probes, Statements before) {
    List<SourceTable> relying =
        tables.values().stream()
            .filter(begun -> begun.under().equals(probes))
            .map(Begun::table)
            .toList();
    probes.renewSnapshot(relying).forEach(label -> failures.put(label, TableWatch.CHANGED));
    // Neither snapshot shows what happened between the look at a table and the new one.
    boolean gap = !Statements.of(probes.database()).emptying().equals(before.emptying());
    for (SourceTable table : relying) {
      tables.put(table.label(), new Begun(table, probes, before));
      if (gap) {
        failures.putIfAbsent(table.label(), UNWATCHED);
      }
    }
  }
}
