package io.tidemark.pipelines;

import io.tidemark.transforms.plan.TableReport;
import java.io.PrintStream;
import java.util.function.Predicate;

/**
 * Where a command writes: results to {@code out}, progress and errors to {@code err}.
 *
 * @param interactive whether a person is watching, so that a line can be redrawn
 * @param showsNote decides whether a line goes to {@code err}
 */
public record Terminal(
    PrintStream out, PrintStream err, boolean interactive, Predicate<String> showsNote) {
  public Terminal(PrintStream out, PrintStream err, boolean interactive) {
    this(out, err, interactive, note -> true);
  }

  @SuppressWarnings("SystemConsoleNull") // Null off a terminal, except on Java 22 to 24.
  static Terminal ofProcess() {
    return new Terminal(
        System.out, System.err, System.console() != null && !"dumb".equals(System.getenv("TERM")));
  }

  /** Replaces control characters, so that text from a database cannot control the terminal. */
  static String printable(String text) {
    return text.replaceAll("[\\p{Cc}&&[^\\n]]", "?");
  }

  void print(String text) {
    out.println(printable(text));
  }

  void note(String text) {
    if (showsNote.test(text)) {
      err.println(printable(text));
    }
  }

  void error(String message) {
    note("tidemark: " + message);
  }

  void tableError(TableReport table) {
    error(table.source() + ": " + table.message());
  }
}
