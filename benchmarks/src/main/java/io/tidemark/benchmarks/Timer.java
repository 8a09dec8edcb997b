package io.tidemark.benchmarks;

import io.tidemark.testkit.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Times processes in turn, round after round, so that a slow moment falls on all of them alike. */
final class Timer {
  private static final Pattern PEAK_RESIDENT = Pattern.compile("VmHWM:\\s+(\\d+) kB");

  /** Work before or after a process, which is not timed. */
  interface Step {
    void run() throws Exception;
  }

  /**
   * Something to time.
   *
   * @param written the folder whose new Parquet files are its output, or null
   */
  record Contender(
      String name, ProcessBuilder process, Step before, Step check, @Nullable Path written) {}

  record Result(double seconds, long residentBytes, long fileBytes) {}

  private final int runs;
  private final Path log;
  private volatile long started;

  Timer(int runs, Path work) {
    this.runs = runs;
    this.log = work.resolve("process.log");
  }

  /** Prints a table of medians, with speed and size relative to the first contender. */
  void compare(String title, List<Contender> contenders) throws Exception {
    List<List<Result>> results =
        Stream.<List<Result>>generate(ArrayList::new).limit(contenders.size()).toList();
    for (int round = 0; round < runs; round++) {
      for (int i = 0; i < contenders.size(); i++) {
        results.get(i).add(time(contenders.get(i)));
      }
    }
    results.forEach(each -> each.sort(Comparator.comparingDouble(Result::seconds)));
    Result first = results.get(0).get(runs / 2);
    System.out.printf(
        "%n%s%n%n| Way | Seconds | Range | Speed | Peak resident MB | Written MB"
            + " |%n|---|--:|--:|--:|--:|--:|%n",
        title);
    for (int i = 0; i < contenders.size(); i++) {
      List<Result> each = results.get(i);
      Result median = each.get(runs / 2);
      System.out.printf(
          Locale.ROOT,
          "| %s | %.1f | %.1f to %.1f | %.2fx | %d | %.1f |%n",
          contenders.get(i).name(),
          median.seconds(),
          each.get(0).seconds(),
          each.get(runs - 1).seconds(),
          first.seconds() / median.seconds(),
          each.stream().mapToLong(Result::residentBytes).max().orElse(0) / 1_000_000,
          median.fileBytes() / 1e6);
    }
  }

  /** Runs each once, and returns the fastest. */
  Contender fastest(List<Contender> candidates) throws Exception {
    List<Double> seconds = new ArrayList<>();
    System.out.println("\nThe peer's settings, one run each:");
    for (Contender candidate : candidates) {
      seconds.add(time(candidate).seconds());
      System.out.printf(
          Locale.ROOT, "  %s: %.1f s%n", candidate.name(), seconds.get(seconds.size() - 1));
    }
    return candidates.get(seconds.indexOf(Collections.min(seconds)));
  }

  Result time(Contender contender) throws Exception {
    contender.before().run();
    Map<String, Long> earlier = parquetFiles(contender.written());
    // Otherwise this process would pay for the writes of the one before.
    run(new ProcessBuilder("sync"));
    started = System.nanoTime();
    long resident = run(contender.process());
    double seconds = secondsSinceStart();
    contender.check().run();
    Map<String, Long> files = parquetFiles(contender.written());
    files.keySet().removeAll(earlier.keySet());
    return new Result(seconds, resident, files.values().stream().mapToLong(Long::longValue).sum());
  }

  /** Returns how long the process that is being timed has run. */
  double secondsSinceStart() {
    return (System.nanoTime() - started) / 1e9;
  }

  /** Runs a process to its end, and returns its peak resident bytes where the system tells. */
  long run(ProcessBuilder builder) throws IOException, InterruptedException {
    Process process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    long resident = 0;
    while (!process.waitFor(100, TimeUnit.MILLISECONDS)) {
      resident = Math.max(resident, peakResident(process));
    }
    if (process.exitValue() != 0) {
      throw new IllegalStateException(builder.command() + " failed:\n" + Files.readString(log));
    }
    return resident;
  }

  static long peakResident(Process process) {
    try {
      Matcher peak =
          PEAK_RESIDENT.matcher(
              Files.readString(Path.of("/proc", Long.toString(process.pid()), "status")));
      return peak.find() ? Long.parseLong(peak.group(1)) * 1024 : 0;
    } catch (IOException notLinuxOrEnded) {
      return 0;
    }
  }

  static long parquetBytes(Path folder) throws IOException {
    return parquetFiles(folder).values().stream().mapToLong(Long::longValue).sum();
  }

  private static Map<String, Long> parquetFiles(@Nullable Path folder) throws IOException {
    Map<String, Long> sizes = new HashMap<>();
    for (Path file : folder == null ? List.<Path>of() : Folders.tree(folder)) {
      if (file.toString().endsWith(".parquet")) {
        sizes.put(file.getFileName().toString(), Files.size(file));
      }
    }
    return sizes;
  }

  /** Replaces a folder with links to the files of another. */
  static void restore(Path from, Path to) throws IOException {
    Folders.delete(to);
    for (Path path : Folders.tree(from)) {
      if (Files.isDirectory(path)) {
        Files.createDirectories(to.resolve(from.relativize(path)));
      } else {
        Files.createLink(to.resolve(from.relativize(path)), path);
      }
    }
  }
}
