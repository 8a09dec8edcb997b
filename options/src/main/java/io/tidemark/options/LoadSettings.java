package io.tidemark.options;

import static java.util.Objects.requireNonNullElse;

import java.io.Serializable;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Limits on the load on the source, and the handling of errors. See {@link LoadOptions}.
 *
 * @param retriesFirstConnection true only with --retryCount, so that a mistyped host fails at once
 */
public record LoadSettings(
    int maxConnections,
    int readers,
    @Nullable Long maxRowsPerRange,
    @Nullable Long maxBytesPerSecond,
    @Nullable Integer fetchSize,
    Consistency consistency,
    boolean plansOnWorker,
    int retryCount,
    Duration retryInterval,
    Duration stallTimeout,
    boolean retriesFirstConnection,
    OnFailure onFailure)
    implements Serializable {
  private static final int DEFAULT_MAX_CONNECTIONS = 8;
  private static final long NETWORK_BUFFER_BYTES = 12L << 20;

  /** Whether the whole run, or only each range, is read from one snapshot. */
  public enum Consistency {
    RUN,
    RANGE
  }

  /** Which process finds the tables. */
  private enum PlanOn {
    LAUNCHER,
    WORKER
  }

  /** What a failed table means for the others. */
  public enum OnFailure {
    CONTINUE,
    STOP
  }

  /**
   * Validates the options. The defaults depend on the launch and the source.
   *
   * <ul>
   *   <li>The launcher plans, unless it ends before the job starts. Then a worker plans.
   *   <li>A run has one snapshot only if the launcher plans and the source is PostgreSQL.
   *   <li>PostgreSQL and MySQL keep one connection from the readers. An extractor has one reader.
   * </ul>
   */
  public static LoadSettings from(LoadOptions options, Launch launch, SourceKind source) {
    boolean sharesSnapshots = source == SourceKind.POSTGRESQL;
    Integer given = OptionText.within("maxConnections", options.getMaxConnections(), 1, 1000);
    int maxConnections = requireNonNullElse(given, DEFAULT_MAX_CONNECTIONS);
    PlanOn planOn =
        OptionText.choiceOr(
            "planOn", options.getPlanOn(), launch.waits() ? PlanOn.LAUNCHER : PlanOn.WORKER);
    Consistency consistency =
        OptionText.choiceOr(
            "consistency",
            options.getConsistency(),
            (planOn == PlanOn.WORKER || !sharesSnapshots) ? Consistency.RANGE : Consistency.RUN);
    if (consistency == Consistency.RUN && !sharesSnapshots) {
      throw new BadOptionException(
          "--consistency=run needs PostgreSQL, since other sources share no snapshot between"
              + " connections.");
    }
    if (!launch.waits() && (planOn == PlanOn.LAUNCHER || consistency == Consistency.RUN)) {
      throw new BadOptionException(
          "This launcher ends before the job starts, so it can neither plan nor hold a snapshot."
              + " Leave out --planOn and --consistency.");
    } else if (planOn == PlanOn.WORKER && consistency == Consistency.RUN) {
      throw new BadOptionException(
          "--consistency=run needs --planOn=launcher, since only the launcher lasts as long as the"
              + " run.");
    }
    if (maxConnections == 1 && consistency == Consistency.RUN) {
      throw new BadOptionException(
          "--maxConnections=1 leaves no connection to hold the run's snapshot. Allow 2, or add"
              + " --consistency=range.");
    }
    // One connection holds the snapshot and watches for sessions that wait on ours.
    int readers =
        (sharesSnapshots || source == SourceKind.MYSQL)
            ? Math.max(1, maxConnections - 1)
            : source == SourceKind.EXTRACTOR ? 1 : maxConnections;
    return new LoadSettings(
        maxConnections,
        (given == null && launch.isInProcess())
            ? Math.min(readers, Runtime.getRuntime().availableProcessors())
            : readers,
        OptionText.within(
            "maxRowsPerPartition", options.getMaxRowsPerPartition(), 1, Long.MAX_VALUE),
        OptionText.bytes("maxBytesPerSecond", options.getMaxBytesPerSecond()),
        OptionText.within("fetchSize", options.getFetchSize(), 1, 10_000_000),
        consistency,
        planOn == PlanOn.WORKER,
        requireNonNullElse(OptionText.within("retryCount", options.getRetryCount(), 0, 10_000), 3),
        OptionText.duration(
            "retryInterval",
            requireNonNullElse(OptionText.optional(options.getRetryInterval()), "10s")),
        stallTimeout(options),
        options.getRetryCount() != null,
        OptionText.choiceOr("onFailure", options.getOnFailure(), OnFailure.CONTINUE));
  }

  private static Duration stallTimeout(LoadOptions options) {
    Duration timeout =
        OptionText.duration(
            "stallTimeout",
            requireNonNullElse(OptionText.optional(options.getStallTimeout()), "30s"));
    if (timeout.toSeconds() < 1 || timeout.compareTo(Duration.ofDays(1)) > 0) {
      throw new BadOptionException("--stallTimeout must be between 1s and 24h.");
    }
    return timeout;
  }

  /**
   * Returns how long the server should wait for a reader that fetches nothing. A throttled reader
   * gets longer, because it first has to work through what the network has buffered.
   */
  public Duration serverPatience() {
    return maxBytesPerSecond == null
        ? stallTimeout
        : stallTimeout.plusSeconds(
            Math.min(
                TimeUnit.DAYS.toSeconds(1), NETWORK_BUFFER_BYTES * readers / maxBytesPerSecond));
  }

  LoadSettings withoutSnapshot() {
    return new LoadSettings(
        maxConnections,
        readers,
        null,
        maxBytesPerSecond,
        fetchSize,
        Consistency.RANGE,
        false,
        retryCount,
        retryInterval,
        stallTimeout,
        retriesFirstConnection,
        onFailure);
  }
}
