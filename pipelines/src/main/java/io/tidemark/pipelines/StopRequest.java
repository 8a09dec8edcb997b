package io.tidemark.pipelines;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Turns SIGTERM and Ctrl-C into a request that a loop can answer between two rounds. If the round
 * goes on for too long, or a second signal comes, the process ends as it would have without this.
 */
final class StopRequest implements AutoCloseable {
  /**
   * With the time that commits then get, this stays within the 30 seconds that schedulers allow.
   */
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  private static final Map<String, Integer> EXIT_CODES = Map.of("INT", 130, "TERM", 143);

  private final CountDownLatch requested = new CountDownLatch(1);
  private final CountDownLatch answered = new CountDownLatch(1);
  private final Map<String, Object> earlierHandlers = new HashMap<>();

  StopRequest() {
    EXIT_CODES.forEach(
        (signal, exitCode) -> {
          InvocationHandler handler =
              (proxy, method, arguments) -> {
                onSignal(exitCode);
                return null;
              };
          earlierHandlers.put(
              signal,
              handle(
                  signal,
                  type ->
                      Proxy.newProxyInstance(
                          type.getClassLoader(), new Class<?>[] {type}, handler)));
        });
  }

  /**
   * Installs a handler, and returns the earlier one. Java's only way to do so is a class that the
   * compiler warns of, hence the reflection.
   */
  private static Object handle(String name, Function<Class<?>, Object> handler) {
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> type = Class.forName("sun.misc.SignalHandler");
      return signal
          .getMethod("handle", signal, type)
          .invoke(null, signal.getConstructor(String.class).newInstance(name), handler.apply(type));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Cannot handle SIG" + name, e);
    }
  }

  @SuppressWarnings("SystemExitOutsideMain") // This is what the replaced handler does.
  private void onSignal(int exitCode) throws InterruptedException {
    boolean first = requested.getCount() > 0;
    requested.countDown();
    if (!first || !answered.await(PATIENCE.toMillis(), TimeUnit.MILLISECONDS)) {
      System.exit(exitCode);
    }
  }

  /** Waits for a request. An interrupt counts as one. */
  boolean comesWithin(Duration time) {
    try {
      return requested.await(time.toNanos(), TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return true;
    }
  }

  @Override
  public void close() {
    answered.countDown();
    earlierHandlers.forEach((signal, earlier) -> handle(signal, type -> earlier));
  }
}
