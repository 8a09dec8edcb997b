package io.tidemark.benchmarks;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** The benchmark's command line: {@code [load|upkeep] [--scale=N] [--runs=N]}. */
public final class Benchmark {
  private Benchmark() {}

  public static void main(String[] args) throws Exception {
    List<String> words = List.of(args);
    int runs = Integer.parseInt(option(words, "runs", "3"));
    Path work = Path.of("benchmarks/target/work").toAbsolutePath();
    boolean upkeep = words.contains("upkeep");
    String scale = option(words, "scale", upkeep ? "5" : "1");
    try (Lineitem table =
        new Lineitem(work.resolve("postgres-" + scale), Double.parseDouble(scale))) {
      System.out.printf(
          Locale.ROOT,
          "lineitem at scale factor %s: %,d rows. %s. %d cores, %s, Java %s. Median of %d runs.%n",
          scale,
          table.rows(),
          table.version(),
          Runtime.getRuntime().availableProcessors(),
          System.getProperty("os.arch"),
          Runtime.version(),
          runs);
      Programs programs = new Programs(table, work);
      Timer timer = new Timer(runs, work);
      if (upkeep) {
        new UpkeepSuite(table, programs, timer).run();
      } else {
        new LoadSuite(table, programs, timer).run();
      }
    }
  }

  private static String option(List<String> words, String name, String otherwise) {
    String prefix = "--" + name + "=";
    return words.stream()
        .filter(word -> word.startsWith(prefix))
        .map(word -> word.substring(prefix.length()))
        .findFirst()
        .orElse(otherwise);
  }
}
