package io.tidemark.transforms.plan;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.incremental.Snapshot;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Everything that a run decided before reading.
 *
 * @param readers the most connections that read at one time
 * @param refused the tables that cannot be read at all
 * @param contested by label, those of the tables and of the refused ones that only a later pass can
 *     read
 * @param ranges empty until the bounds queries have run
 */
public record RunPlan(
    String runId,
    Snapshot snapshot,
    int readers,
    Map<String, TargetPlan> targets,
    List<TablePlan> tables,
    List<TableReport> refused,
    Map<String, Failure> contested,
    List<Range> ranges)
    implements Serializable {

  public RunPlan with(List<TablePlan> newTables, List<Range> newRanges) {
    return new RunPlan(runId, snapshot, readers, targets, newTables, refused, contested, newRanges);
  }

  public RunPlan withContested(Map<String, Failure> all) {
    return new RunPlan(runId, snapshot, readers, targets, tables, refused, all, ranges);
  }

  /** Returns it for a reader that sees the source as it is now. */
  public RunPlan withoutSnapshot() {
    return new RunPlan(
        runId, Snapshot.at(snapshot.clock()), readers, targets, tables, refused, contested, ranges);
  }

  /** Returns a plan that copies some of these tables elsewhere, from the same snapshot. */
  public RunPlan copying(String id, Map<String, TargetPlan> copyTargets, List<TablePlan> copies) {
    return new RunPlan(
        id,
        snapshot,
        readers,
        copyTargets,
        copies,
        List.of(),
        contested.entrySet().stream()
            .filter(entry -> copies.stream().anyMatch(copy -> copy.label().equals(entry.getKey())))
            .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)),
        List.of());
  }

  /** Whether every row of a table is read from the snapshot. */
  public boolean isOneInstant(TablePlan table) {
    return snapshot.id() != null && table.spec().table().assurances().inSnapshot();
  }

  /** The same for all tables. */
  public boolean isOneInstant() {
    return snapshot.id() != null && tables.stream().allMatch(this::isOneInstant);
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

  /** Whether any table reads changes, and the source may have written some. */
  public boolean mayReadChanges() {
    return tables.stream()
        .map(table -> table.selection().filter())
        .anyMatch(
            filter ->
                filter != null
                    && (filter.writtenSince() == null || filter.writtenSince() < snapshot.next()));
  }

  public TargetPlan targetOf(TablePlan table) {
    return requireNonNull(targets.get(table.spec().target()));
  }
}
