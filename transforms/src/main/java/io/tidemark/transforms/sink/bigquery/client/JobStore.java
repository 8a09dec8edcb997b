package io.tidemark.transforms.sink.bigquery.client;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.google.api.services.bigquery.model.Job;
import com.google.api.services.bigquery.model.JobStatistics;
import com.google.api.services.bigquery.model.TimePartitioning;
import io.tidemark.transforms.schema.EpochTime;
import io.tidemark.transforms.sink.PastJob;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The table with one row for each state that a job was seen in. Rows are streamed, so they cost no
 * job.
 */
public final class JobStore {
  private static final String TABLE = "_tidemark_jobs";
  private static final Duration KEPT = Duration.ofDays(90);
  private static final int MAX_TEXT = 100_000;
  private static final List<String> COLUMNS =
      List.of(
          "job_id STRING",
          "noted_at TIMESTAMP",
          "state STRING",
          "run_id STRING",
          "kind STRING",
          "statement STRING",
          "milliseconds INT64",
          "bytes_billed INT64",
          "bytes_processed INT64",
          "slot_milliseconds INT64",
          "error STRING");

  private final BigQueryApi api;

  public JobStore(BigQueryApi api) {
    this.api = api;
  }

  public void create() {
    if (api.table(TABLE) == null) {
      api.create(
          TABLE,
          BigQuerySchema.ownTable("The jobs that Tidemark has run on this dataset.", COLUMNS)
              .setTimePartitioning(
                  new TimePartitioning()
                      .setType("DAY")
                      .setField("noted_at")
                      .setExpirationMs(KEPT.toMillis())));
    }
  }

  void record(String runId, String kind, Job job, String state) {
    String id = job.getJobReference().getJobId();
    Map<String, Object> row =
        new HashMap<>(
            Map.of(
                "job_id",
                id,
                "noted_at",
                Instant.now().truncatedTo(ChronoUnit.MICROS).toString(),
                "state",
                state,
                "run_id",
                runId,
                "kind",
                kind));
    if (state.equals("SUBMITTED") && job.getConfiguration().getQuery() != null) {
      row.put("statement", shortened(job.getConfiguration().getQuery().getQuery()));
    }
    JobStatistics statistics = job.getStatistics();
    if (statistics != null && statistics.getEndTime() != null) {
      row.put(
          "milliseconds",
          statistics.getEndTime()
              - requireNonNullElse(statistics.getStartTime(), statistics.getEndTime()));
      row.put("slot_milliseconds", statistics.getTotalSlotMs());
      row.put(
          "bytes_billed",
          statistics.getQuery() == null ? null : statistics.getQuery().getTotalBytesBilled());
      row.put(
          "bytes_processed",
          statistics.getLoad() == null
              ? statistics.getTotalBytesProcessed()
              : statistics.getLoad().getInputFileBytes());
    }
    if (job.getStatus() != null && job.getStatus().getErrorResult() != null) {
      row.put("error", shortened(String.valueOf(job.getStatus().getErrorResult().getMessage())));
    }
    row.values().removeIf(Objects::isNull);
    api.append(TABLE, UUID.randomUUID().toString(), row);
  }

  private static String shortened(String text) {
    return text.length() > MAX_TEXT ? text.substring(0, MAX_TEXT) + " ..." : text;
  }

  /** Returns the latest jobs, newest first. */
  public List<PastJob> latest(QueryExecutor executor, int limit) {
    if (api.table(TABLE) == null) {
      return List.of();
    }
    Map<Object, List<@Nullable Object[]>> byJob =
        executor
            .query(
                "status",
                "SELECT DISTINCT %s FROM %s WHERE job_id IN (SELECT job_id FROM %s GROUP BY job_id ORDER BY MIN(noted_at) DESC LIMIT %s) ORDER BY noted_at"
                    .formatted(
                        COLUMNS.stream()
                            .map(column -> column.substring(0, column.indexOf(' ')))
                            .collect(joining(", ")),
                        api.sql(TABLE),
                        api.sql(TABLE),
                        limit))
            .stream()
            .collect(
                Collectors.groupingBy(
                    row -> requireNonNull(row[0]), LinkedHashMap::new, Collectors.toList()));
    List<PastJob> notes =
        byJob.values().stream()
            .map(JobStore::note)
            .collect(Collectors.toCollection(ArrayList::new));
    Collections.reverse(notes);
    return notes;
  }

  private static PastJob note(List<@Nullable Object[]> rows) {
    @Nullable Object[] first = rows.get(0);
    @Nullable Object[] last = rows.get(rows.size() - 1);
    return new PastJob(
        String.valueOf(first[3]),
        String.valueOf(first[4]),
        String.valueOf(first[0]),
        (String) first[5],
        rows.stream()
            .map(
                row ->
                    new PastJob.State(
                        String.valueOf(row[2]),
                        EpochTime.instant((Long) requireNonNull(row[1])).toString()))
            .toList(),
        (Long) last[6],
        (Long) last[7],
        (Long) last[8],
        (Long) last[9],
        (String) last[10]);
  }
}
