package io.tidemark.transforms.plan;

import io.tidemark.transforms.fault.Failure;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * What a run did.
 *
 * @param oneSnapshot whether all ranges of all tables were read from one instant of the source
 * @param snapshotLost set if that instant was lost, so that nothing was committed
 * @param contested the labels of the failed tables that a later pass may be able to read
 * @param spent the targets whose staging no later attempt can use, and the entry each was planned
 *     against
 */
public record RunRecord(
    String runId,
    boolean oneSnapshot,
    List<TableReport> tables,
    @Nullable Failure snapshotLost,
    Set<String> contested,
    Map<String, Long> spent)
    implements Serializable {

  public boolean succeeded() {
    return tables.stream().allMatch(table -> table.status() == TableReport.Status.COMMITTED);
  }

  /** Returns it with the tables of one target left to a later pass. */
  public RunRecord contesting(String target, Failure cause) {
    Set<String> more = new TreeSet<>(contested);
    List<TableReport> reports = new ArrayList<>();
    for (TableReport table : tables) {
      if (table.target().equals(target)) {
        more.add(table.source());
      }
      reports.add(
          table.target().equals(target)
              ? TableReport.failed(table.source(), target, cause)
              : table);
    }
    return new RunRecord(runId, oneSnapshot, reports, snapshotLost, more, spent);
  }
}
