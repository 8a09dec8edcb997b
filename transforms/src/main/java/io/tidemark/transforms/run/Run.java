package io.tidemark.transforms.run;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.RunRecord;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.Source;
import io.tidemark.transforms.source.Throttle;
import io.tidemark.transforms.source.postgres.PostgresSource;
import io.tidemark.transforms.store.Json;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.target.Output;
import io.tidemark.transforms.target.directory.DirectoryOutput;
import java.io.Serializable;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One attempt at an extraction. It travels to every worker. */
public record Run(String id, ExtractSettings settings) implements Serializable {
  static final String PLAN = "plan.json";
  static final String RECORD = "record.json";

  private static final DateTimeFormatter ID_TIME =
      DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmss'Z'", Locale.ROOT).withZone(ZoneOffset.UTC);

  /** Returns a run with a new id. Ids sort by time. */
  public static Run create(ExtractSettings settings) {
    return new Run(newId(), settings);
  }

  public static String newId() {
    return ID_TIME.format(Instant.now())
        + "-"
        + HexFormat.of().toHexDigits((int) UUID.randomUUID().getLeastSignificantBits());
  }

  /** Returns the output at a location, without touching it. */
  public static Output outputAt(String location) {
    return new DirectoryOutput(Store.at(location));
  }

  public Output output() {
    return outputAt(settings.output());
  }

  /** Returns a reader that takes its share of the byte limit. */
  RangeReader reader(RunPlan plan) {
    Long limit = settings.load().maxBytesPerSecond();
    int lanes = Math.max(1, Math.min(settings.load().readers(), plan.ranges().size()));
    return source()
        .reader(
            id,
            plan.snapshot(),
            new Throttle(limit == null ? Double.POSITIVE_INFINITY : (double) limit / lanes));
  }

  Source source() {
    return new PostgresSource(settings);
  }

  public Retry retry() {
    return new Retry(settings.load().retryCount(), settings.load().retryInterval());
  }

  /** Retries work on the source for as long as the run's snapshot lasts. */
  <T> T withRetries(Supplier<T> work) {
    LiveRun live = live();
    return retry()
        .on(
            Set.of(Failure.Kind.PASSING),
            () -> {
              Failure lost = live.snapshotLost();
              if (lost != null) {
                throw new TidemarkException(lost);
              }
              try {
                return work.get();
              } catch (TidemarkException e) {
                if (e.failure().kind() == Failure.Kind.SNAPSHOT_LOST) {
                  live.loseSnapshot(e.failure());
                }
                throw new TidemarkException(live.rootCause(e.failure()));
              }
            },
            live.listener::retrying);
  }

  LiveRun live() {
    return LiveRun.of(id);
  }

  /** Returns the plan that {@link RangePlanner} stored. */
  RunPlan plan() {
    return live()
        .plan(() -> requireNonNull(read(PLAN, RunPlan.class), "the run's plan was deleted"));
  }

  /** Returns what the run did, or null if its last step has not run. */
  public @Nullable RunRecord record() {
    return read(RECORD, RunRecord.class);
  }

  /** Stores a value unless an earlier try of the step has, and returns the one that is stored. */
  <T> T storeOnce(String name, T value, Class<T> type) {
    Output output = output();
    return output.store().createIfAbsent(output.runFolder(id) + "/" + name, Json.write(value))
        ? value
        : requireNonNull(read(name, type));
  }

  private <T> @Nullable T read(String name, Class<T> type) {
    Output output = output();
    return Json.read(output.store(), output.runFolder(id) + "/" + name, type);
  }

  /** Deletes the plan and the record, once no step can run again. */
  public void forget() {
    Output output = output();
    output.store().delete(output.runFolder(id));
  }
}
