package io.tidemark.transforms.plan;

import io.tidemark.transforms.fault.Failure;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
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
public record RunResult(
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

  /** Returns it with some tables left to a later pass, whether or not it has them. */
  public RunResult contesting(List<TableReport> deferred, Failure cause) {
    Set<String> labels =
        deferred.stream().map(TableReport::source).collect(Collectors.toCollection(TreeSet::new));
    List<TableReport> reports =
        Stream.concat(
                tables.stream().filter(table -> !labels.contains(table.source())),
                deferred.stream()
                    .map(table -> TableReport.failed(table.source(), table.target(), cause)))
            .toList();
    labels.addAll(contested);
    return new RunResult(runId, oneSnapshot, reports, snapshotLost, labels, spent);
  }
}
