package io.tidemark.transforms.fault;

import org.slf4j.LoggerFactory;

/** Work whose failure must not change, or hide, how a run ended. */
public final class BestEffort {
  private BestEffort() {}

  /** Does the work, and only logs a failure. The purpose completes the words "Could not". */
  public static void run(String purpose, Runnable work) {
    try {
      work.run();
    } catch (RuntimeException e) {
      LoggerFactory.getLogger(BestEffort.class).warn("Could not {}: {}", purpose, e.getMessage());
    }
  }
}
