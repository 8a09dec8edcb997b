package io.tidemark.transforms.plan;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.change.Snapshot;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Everything that a run decided before reading.
 *
 * @param refused the tables that cannot be read at all
 * @param ranges empty until the bounds queries have run
 */
public record RunPlan(
    String runId,
    Snapshot snapshot,
    Map<String, TargetPlan> targets,
    List<TablePlan> tables,
    List<TableReport> refused,
    List<Range> ranges)
    implements Serializable {

  public RunPlan withRanges(List<Range> newRanges) {
    return new RunPlan(runId, snapshot, targets, tables, refused, newRanges);
  }

  /** Returns the ranges of each table, by its position. */
  public Map<Integer, List<Range>> rangesByTable() {
    return ranges.stream()
        .collect(Collectors.groupingBy(Range::table, TreeMap::new, Collectors.toList()));
  }

  /** Counts the targets that need the source once the ranges are read: to merge, or to resume. */
  public int targetsThatAskAgain() {
    Stream<TablePlan> resumed =
        ranges.stream()
            .filter(range -> range.kept() != null)
            .map(range -> tables.get(range.table()));
    return (int)
        Stream.concat(tables.stream().filter(TablePlan::needsKeyCheck), resumed)
            .map(table -> table.spec().target())
            .distinct()
            .count();
  }

  public TargetPlan targetOf(TablePlan table) {
    return requireNonNull(targets.get(table.spec().target()));
  }
}
