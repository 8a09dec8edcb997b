package io.tidemark.transforms.run;

import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.plan.TableReport;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;

/**
 * The JSON report of an extraction.
 *
 * @param dropped the stored tables that the source no longer has
 */
public record RunReport(
    String runId,
    boolean succeeded,
    boolean oneSnapshot,
    String startedAt,
    double seconds,
    List<TableReport> tables,
    List<TableReport> dropped) {
  public static RunReport of(RunResult result, Instant started, List<TableReport> dropped) {
    return new RunReport(
        result.runId(),
        result.succeeded(),
        result.oneSnapshot(),
        started.toString(),
        Duration.between(started, Instant.now()).toMillis() / 1000.0,
        result.tables().stream().sorted(Comparator.comparing(TableReport::source)).toList(),
        dropped);
  }
}
