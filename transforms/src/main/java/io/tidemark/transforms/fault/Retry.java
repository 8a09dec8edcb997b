package io.tidemark.transforms.fault;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * The one retry loop. The first retry follows at once, later ones after the interval.
 *
 * @param doubles whether each pause is twice the last, and up to half as long again so that rivals
 *     part
 */
public record Retry(int count, Duration interval, boolean doubles) {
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

  /** The same, without a word, for the faults that pass a test. */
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
        pause(
            retries == 0
                ? Duration.ZERO
                : doubles
                    ? Duration.ofMillis(
                        (long) ((interval.toMillis() << (retries - 1)) * (1 + Math.random() / 2)))
                    : interval);
      }
    }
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
