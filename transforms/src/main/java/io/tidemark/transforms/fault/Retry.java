package io.tidemark.transforms.fault;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one retry loop. The first retry follows at once, later ones after the interval.
 *
 * @param doubles whether each pause is twice the last, plus up to half at random, so that competing
 *     runs do not retry in step
 */
public record Retry(int count, Duration interval, boolean doubles) {
  private static final Logger LOG = LoggerFactory.getLogger(Retry.class);

  public static Retry steady(int count, Duration interval) {
    return new Retry(count, interval, false);
  }

  public static Retry doubling(int count, Duration interval) {
    return new Retry(count, interval, true);
  }

  /** Repeats the action while it fails with one of the given kinds and retries are left. */
  public <T> T on(Set<Failure.Kind> kinds, Supplier<T> action, Consumer<Failure> beforeRetry) {
    return on(e -> kinds.contains(e.failure().kind()), action, beforeRetry);
  }

  /** Repeats the action while its failure matches a condition. No listener is told. */
  public <T> T on(Predicate<TidemarkException> retried, Supplier<T> action) {
    return on(retried, action, failure -> {});
  }

  private <T> T on(
      Predicate<TidemarkException> retried, Supplier<T> action, Consumer<Failure> beforeRetry) {
    for (int retries = 0; ; retries++) {
      try {
        return action.get();
      } catch (TidemarkException e) {
        if (retries >= count || !retried.test(e)) {
          throw e;
        }
        beforeRetry.accept(e.failure());
        LOG.info("Retry {} of {} after: {}", retries + 1, count, e.getMessage());
        pause(retries == 0 ? Duration.ZERO : delay(retries - 1));
      }
    }
  }

  private Duration delay(int earlierPauses) {
    double jitter = 1 + Math.random() / 2;
    return doubles
        ? Duration.ofMillis((long) ((interval.toMillis() << earlierPauses) * jitter))
        : interval;
  }

  /** Sleeps, and turns an interrupt into a failure that is not retried. */
  public static void pause(Duration duration) {
    try {
      TimeUnit.NANOSECONDS.sleep(duration.toNanos());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new TidemarkException(Failure.Kind.PERMANENT, "The run was interrupted.", e);
    }
  }
}
