package io.tidemark.transforms.fault;

import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * What a process does when it is told to end, as by SIGTERM or Ctrl-C: commits that are under way
 * finish, no other work goes on, and the registered clean-ups run, the latest first.
 */
public final class Termination {
  /** Schedulers kill a process about 30 seconds after asking it to end. */
  private static final Duration WAIT_FOR_COMMITS = Duration.ofSeconds(15);

  public static final Failure STOPPED =
      new Failure(
          Failure.Kind.PERMANENT,
          "Stopped by a signal before it had finished. Tables that had not committed are as they"
              + " were, and the next run carries on.");

  private static final ReentrantReadWriteLock COMMITS = new ReentrantReadWriteLock();
  private static final Deque<Runnable> CLEAN_UPS = new ConcurrentLinkedDeque<>();
  private static volatile @Nullable Thread terminator;

  /** Closing it withdraws a clean-up. */
  public interface Registration extends AutoCloseable {
    @Override
    void close();
  }

  private Termination() {}

  public static Registration register(Runnable cleanUp) {
    CLEAN_UPS.push(cleanUp);
    return () -> CLEAN_UPS.remove(cleanUp);
  }

  /** Does work that termination waits for. If the process is already ending, it blocks instead. */
  public static void holdOff(Runnable work) {
    COMMITS.readLock().lock();
    try {
      if (terminator == null
          || COMMITS.getReadHoldCount() > 1
          || Thread.currentThread().equals(terminator)) {
        work.run();
        return;
      }
    } finally {
      COMMITS.readLock().unlock();
    }
    haltIfBegun();
  }

  /** Never returns once the process is ending. */
  public static void haltIfBegun() {
    while (terminator != null && !Thread.currentThread().equals(terminator)) {
      LockSupport.park();
    }
  }

  /** Begins the termination. It is called by the program's shutdown hook. */
  @SuppressWarnings("LockNotBeforeTry") // The process ends with the lock held.
  public static void begin() {
    terminator = Thread.currentThread();
    try {
      COMMITS.writeLock().tryLock(WAIT_FOR_COMMITS.toSeconds(), TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    for (Runnable cleanUp : List.copyOf(CLEAN_UPS)) {
      try {
        cleanUp.run();
      } catch (RuntimeException e) {
        LoggerFactory.getLogger(Termination.class).warn("A clean-up failed", e);
      }
    }
  }
}
