package io.tidemark.transforms.source.jdbc;

import io.tidemark.transforms.fault.Background;
import io.tidemark.transforms.fault.Failure;
import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/**
 * Notices a connection on which no answer will ever come, and aborts it.
 *
 * <p>Silence alone proves nothing, since a query may work for an hour before its first row. So
 * after each half timeout of silence the watch asks, on another connection, whether the server is
 * still at work for this one. The server drops a session whose client it cannot reach, which makes
 * a stall in either direction end in the answer no.
 */
final class StallWatch implements AutoCloseable {
  static final Failure STALLED =
      new Failure(
          Failure.Kind.TRANSIENT,
          "The connection to the database stalled: nothing arrived, and the server has dropped the"
              + " session or cannot be reached. Check the network, or raise --stallTimeout.");

  /** One thread asks for all connections, so that a process needs only one more connection. */
  private static final ScheduledExecutorService TIMER = newTimer();

  private static final int LOOKS_PER_TIMEOUT = 8;

  private final Duration timeout;
  private final BooleanSupplier serverIsAtWork;
  private final Runnable abort;
  private final ScheduledFuture<?> looks;

  /** Only the thread that uses the connection writes these two. */
  private final AtomicLong answers = new AtomicLong();

  private final AtomicInteger openCalls = new AtomicInteger();

  private volatile boolean stalled;
  private long answersSeen;
  private long silentSince = System.nanoTime();

  StallWatch(Duration timeout, BooleanSupplier serverIsAtWork, Runnable abort) {
    this.timeout = timeout;
    this.serverIsAtWork = serverIsAtWork;
    this.abort = abort;
    long period = timeout.toMillis() / LOOKS_PER_TIMEOUT;
    this.looks = TIMER.scheduleWithFixedDelay(this::look, period, period, TimeUnit.MILLISECONDS);
  }

  /** The thread ends with the last connection, so that a host such as Maven need not wait. */
  private static ScheduledExecutorService newTimer() {
    ScheduledThreadPoolExecutor timer =
        new ScheduledThreadPoolExecutor(1, Background.threads("stall-watch"));
    timer.setRemoveOnCancelPolicy(true);
    timer.setKeepAliveTime(100, TimeUnit.MILLISECONDS);
    timer.allowCoreThreadTimeOut(true);
    return timer;
  }

  void callBegan() {
    heard();
    openCalls.incrementAndGet();
  }

  void callEnded() {
    openCalls.decrementAndGet();
    heard();
  }

  /** It is called for every row, so it avoids the cost of a memory fence. */
  void heard() {
    answers.setOpaque(answers.getPlain() + 1);
  }

  /** Whether this watch has aborted the connection. */
  boolean hasAborted() {
    return stalled;
  }

  private void look() {
    if (!isSilent()) {
      answersSeen = answers.getOpaque();
      silentSince = System.nanoTime();
    } else if (System.nanoTime() - silentSince >= timeout.toNanos() / 2) {
      if (!serverIsAtWork.getAsBoolean() && isSilent()) {
        stalled = true;
        close();
        abort.run();
      }
      silentSince = System.nanoTime();
    }
  }

  private boolean isSilent() {
    return openCalls.get() > 0 && answers.getOpaque() == answersSeen;
  }

  @Override
  public void close() {
    looks.cancel(false);
  }
}
