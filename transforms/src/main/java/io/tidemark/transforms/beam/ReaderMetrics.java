package io.tidemark.transforms.beam;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.plan.Outcome;
import io.tidemark.transforms.plan.Receipt;
import io.tidemark.transforms.run.RunListener;
import java.util.Optional;
import org.apache.beam.sdk.metrics.Counter;
import org.apache.beam.sdk.metrics.Metrics;

/**
 * Publishes a reader's progress as Beam counters, which Spark and Dataflow show. It must be called
 * on the step's own thread.
 */
public final class ReaderMetrics implements RunListener {
  public static final Counter ROWS = Metrics.counter("tidemark", "rows");
  public static final Counter RANGES = Metrics.counter("tidemark", "ranges");
  public static final Counter BYTES = Metrics.counter("tidemark", "bytes");
  private static final Counter RETRIES = Metrics.counter("tidemark", "retries");

  @Override
  public void read(int table, long rows) {
    ROWS.inc(rows);
  }

  @Override
  public void finished(Outcome outcome) {
    RANGES.inc();
    Optional.ofNullable(outcome.receipt())
        .map(Receipt::file)
        .ifPresent(file -> BYTES.inc(file.bytes()));
  }

  @Override
  public void retrying(Failure failure) {
    RETRIES.inc();
  }
}
