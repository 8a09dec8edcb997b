package io.tidemark.transforms.source;

import io.tidemark.transforms.fault.Retry;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** Slows one connection down to a number of bytes per second. */
public final class Throttle {
  /** Looking at the clock for every row would cost more than decoding it. */
  private static final long CHECK_EVERY_BYTES = 1 << 13;

  private final double bytesPerSecond;
  private long unpaidBytes;
  private long paidUntil = System.nanoTime();

  /** The rate may be infinite. */
  public Throttle(double bytesPerSecond) {
    this.bytesPerSecond = bytesPerSecond;
  }

  /** Waits, if need be, until these bytes are within the rate. */
  public void took(int bytes) {
    unpaidBytes += bytes;
    if (unpaidBytes >= CHECK_EVERY_BYTES) {
      long now = System.nanoTime();
      // The reader may catch up after a short pause, but gets no burst after a long one.
      paidUntil =
          Math.max(paidUntil, now - TimeUnit.MILLISECONDS.toNanos(100))
              + (long) (unpaidBytes * 1e9 / bytesPerSecond);
      unpaidBytes = 0;
      if (paidUntil > now) {
        Retry.pause(Duration.ofNanos(paidUntil - now));
      }
    }
  }
}
