package io.tidemark.transforms.source.jdbc;

import io.tidemark.transforms.fault.Background;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks on a new connection whether the server may still answer a silent one. */
record StallCheck(Supplier<Database> opener, Predicate<Database> stillServed, Duration timeout)
    implements BooleanSupplier {
  private static final Logger LOG = LoggerFactory.getLogger(StallCheck.class);

  /** Not every driver limits the time of a login, so the check runs on a thread of its own. */
  @Override
  public boolean getAsBoolean() {
    FutureTask<Boolean> answer = new FutureTask<>(this::ask);
    Background.start("stall-check", answer);
    try {
      return answer.get(timeout.toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      LOG.warn("A check on a silent connection got no answer within {}", timeout);
      return false;
    } catch (ExecutionException e) {
      LOG.info("A check on a silent connection failed: {}", Failure.of(e).kind());
      // A server that refuses one more connection is still there.
      return !(e.getCause() instanceof TidemarkException fault
          && Database.stateOf(fault).matches("08(?!004).*"));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return true;
    }
  }

  private boolean ask() {
    try (Database other = opener.get()) {
      return stillServed.test(other);
    }
  }
}
