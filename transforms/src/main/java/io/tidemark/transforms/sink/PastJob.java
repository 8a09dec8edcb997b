package io.tidemark.transforms.sink;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A job that a run gave to BigQuery.
 *
 * @param states each state that it was seen in, with the time
 * @param sql null for a load
 */
public record PastJob(
    String runId,
    String kind,
    String jobId,
    @Nullable String sql,
    List<State> states,
    @Nullable Long milliseconds,
    @Nullable Long bytesBilled,
    @Nullable Long bytesProcessed,
    @Nullable Long slotMilliseconds,
    @Nullable String error) {
  /** SUBMITTED, PENDING, RUNNING, DONE, FAILED or CANCELLED, and when, in ISO 8601. */
  public record State(String name, String at) {}
}
