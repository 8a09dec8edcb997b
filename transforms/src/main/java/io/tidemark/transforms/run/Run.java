package io.tidemark.transforms.run;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.BigQuerySettings;
import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.google.GoogleAccess;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.pushdown.MemoryTable;
import io.tidemark.transforms.pushdown.PushdownEngine;
import io.tidemark.transforms.run.plan.RangePlanner;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.sink.bigquery.BigQueryOutput;
import io.tidemark.transforms.sink.directory.DirectoryOutput;
import io.tidemark.transforms.source.Login;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.Source;
import io.tidemark.transforms.source.Throttle;
import io.tidemark.transforms.store.Stores;
import java.io.Serializable;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One attempt at an extraction. It travels to every worker.
 *
 * @param google null unless the run uses a Google service other than a store
 * @param result the rows of a model's step, which take the place of a source, or null
 * @param only the labels of the tables that a later pass reads; empty for all tables
 */
public record Run(
    String id,
    Purpose purpose,
    ExtractSettings settings,
    Stores stores,
    @Nullable GoogleAccess google,
    MemoryTable.@Nullable Files result,
    Set<String> only)
    implements Serializable {
  private static final DateTimeFormatter ID_TIME =
      DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmss'Z'", Locale.ROOT).withZone(ZoneOffset.UTC);

  /** Describes the first pass of a run that reads a source. */
  public Run(
      String id,
      Purpose purpose,
      ExtractSettings settings,
      Stores stores,
      @Nullable GoogleAccess google) {
    this(id, purpose, settings, stores, google, null, Set.of());
  }

  /**
   * Returns it with an output that means on the workers what a relative path or hdfs:/// means
   * here.
   */
  public Run located() {
    return new Run(
        id, purpose, settings.withOutput(output().location()), stores, google, result, only);
  }

  /** Ids sort by time. */
  public static String newId() {
    return idPrefix(Instant.now())
        + "-"
        + HexFormat.of().toHexDigits((int) UUID.randomUUID().getLeastSignificantBits());
  }

  /** Returns how the ids of the runs that are launched at a time start. */
  public static String idPrefix(Instant launched) {
    return ID_TIME.format(launched);
  }

  Instant launched() {
    return ID_TIME.parse(id.substring(0, id.indexOf('-')), Instant::from);
  }

  /** Returns the next attempt at the same work. */
  public Run again() {
    return new Run(newId(), purpose, settings, stores, google, result, only);
  }

  public Run reading(MemoryTable.Files rows) {
    return new Run(id, purpose, settings, stores, google, rows, only);
  }

  /** Returns a later pass over some of the tables. */
  Run again(Set<String> labels) {
    return new Run(newId(), purpose, settings, stores, google, result, Set.copyOf(labels));
  }

  public Run inThisProcess() {
    return new Run(id, purpose, settings.inThisProcess(true), stores, google, result, only);
  }

  /** Has a listener hear of what this process does for it. */
  public void listenWith(RunListener listener) {
    live().listener = listener;
  }

  public RunListener listener() {
    return live().listener;
  }

  /** Frees all that it has kept, once no step can run again. */
  public void forget() {
    try {
      notes().forget(notes().record());
    } catch (TidemarkException unreachable) {
      // Then it could not have written there either.
    }
    LiveRun.remove(id);
  }

  /** Returns a dataset as a model's engine. */
  public static PushdownEngine engineAt(
      BigQuerySettings dataset, Stores stores, GoogleAccess google, String runId) {
    return new BigQueryOutput(dataset, stores, google, runId, true, line -> {}).engine();
  }

  /** Returns the directory at a location, without touching it. */
  public static Output outputAt(String location, Stores stores) {
    return new DirectoryOutput(stores, stores.at(location));
  }

  /** Returns a dataset, for a command that only reads it. */
  public static Output outputAt(
      BigQuerySettings dataset, Stores stores, GoogleAccess google, Consumer<String> progress) {
    return new BigQueryOutput(dataset, stores, google, newId(), false, progress);
  }

  public Output output() {
    BigQuerySettings dataset = settings.bigQuery();
    return dataset == null
        ? outputAt(settings.output(), stores)
        : new BigQueryOutput(
            dataset,
            stores,
            requireNonNull(google),
            id,
            purpose == Purpose.EXTRACT,
            line -> live().listener.waiting(line));
  }

  /** Returns what the run's steps have noted for each other. */
  public RunFiles notes() {
    return new RunFiles(this);
  }

  /** Returns a reader that takes its share of the byte limit. */
  public RangeReader reader(RunPlan plan) {
    return reader(source(), plan);
  }

  public RangeReader reader(Source from, RunPlan plan) {
    Long limit = settings.load().maxBytesPerSecond();
    int lanes = Math.max(1, Math.min(plan.readers(), plan.ranges().size()));
    return from.reader(
        id,
        plan.snapshot(),
        new Throttle(limit == null ? Double.POSITIVE_INFINITY : (double) limit / lanes));
  }

  /**
   * Watches for waiting sessions on behalf of reads that no session covers, if a connection is to
   * spare.
   */
  public Source.Watch watch() {
    return settings.load().maxConnections() > 1 ? withRetries(() -> source().watch(id)) : () -> {};
  }

  public Login login() {
    return new Login(settings.connection(), stores, google);
  }

  public Source source() {
    return Sources.of(settings, login(), stores, result);
  }

  public Retry retry() {
    return Retry.steady(settings.load().retryCount(), settings.load().retryInterval());
  }

  /** Retries work on the source for as long as the run's snapshot lasts. */
  public <T> T withRetries(Supplier<T> work) {
    LiveRun live = live();
    return retry()
        .on(
            Set.of(Failure.Kind.TRANSIENT),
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

  public LiveRun live() {
    return LiveRun.of(id);
  }

  /** Returns the plan that {@link RangePlanner} stored. */
  public RunPlan plan() {
    return live().plan(() -> notes().require(RunFiles.PLAN, RunPlan.class));
  }
}
