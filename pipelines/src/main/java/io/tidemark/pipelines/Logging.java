package io.tidemark.pipelines;

import java.util.logging.LogManager;

/** Keeps the libraries quiet: all that users need is in Tidemark's own messages. */
final class Logging {
  private Logging() {}

  /** Whether TIDEMARK_DEBUG asks for library logs and stack traces. */
  static boolean isDebugging() {
    return System.getenv("TIDEMARK_DEBUG") != null;
  }

  static void configure() {
    System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", isDebugging() ? "info" : "off");
    // The JDBC driver logs through java.util.logging, and would quote a URL that it cannot parse.
    LogManager.getLogManager().reset();
  }
}
