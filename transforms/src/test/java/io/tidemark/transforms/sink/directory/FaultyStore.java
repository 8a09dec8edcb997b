package io.tidemark.transforms.sink.directory;

import io.tidemark.transforms.store.Store;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/** A real store with a hook before and after every call that changes it. It waits for no reader. */
final class FaultyStore {
  private static final Set<String> READS =
      Set.of(
          "locate",
          "read",
          "open",
          "size",
          "list",
          "sizes",
          "sizesBelow",
          "exists",
          "requireWritable",
          "failure");

  /** Ends a process: no handler of the product catches it. */
  static final class Crash extends Error {
    private static final long serialVersionUID = 1L;
  }

  private FaultyStore() {}

  /**
   * Runs the action at the given one of the moments before and after each change, counted from 0.
   */
  static Store at(int moment, Store real, Runnable action) {
    AtomicInteger moments = new AtomicInteger();
    return (Store)
        Proxy.newProxyInstance(
            Store.class.getClassLoader(),
            real.getClass().getInterfaces(),
            (proxy, method, arguments) -> {
              if (method.getName().equals("listingTime")) {
                return Duration.ZERO;
              }
              boolean changes = !READS.contains(method.getName());
              if (changes && moments.getAndIncrement() == moment) {
                action.run();
              }
              try {
                Object result = method.invoke(real, arguments);
                if (changes && moments.getAndIncrement() == moment) {
                  action.run();
                }
                return result;
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }
}
