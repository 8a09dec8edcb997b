package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.tidemark.testkit.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

/** Starts the torture test's runs, in this process or as the packaged program, behind a proxy. */
final class TortureRuns implements AutoCloseable {
  final TcpProxy network;
  final TortureCopies copies;

  private final Path temp;
  private final List<String> common;
  private final Map<String, Double> typicalMillis = new HashMap<>();

  /** A run that has started. It has no program if it is in this process. */
  record Running(Future<Result> future, Program program, Path folder) implements AutoCloseable {
    boolean isDone() {
      return program == null ? future.isDone() : !program.isAlive();
    }

    Result result() throws Exception {
      Result result;
      try {
        result = future.get(3, TimeUnit.MINUTES);
      } catch (TimeoutException e) {
        throw new AssertionError("The run does not end", e);
      }
      assertThat(result.err()).doesNotContain("Unexpected error");
      assertThat(result.exitCode()).as(result.err()).isIn(0, 1);
      return result;
    }

    @Override
    public void close() throws IOException, InterruptedException {
      if (program != null) {
        program.kill();
      }
      Folders.delete(folder);
    }
  }

  TortureRuns(TortureSource source, TortureCopies copies, Path temp, List<String> extraOptions)
      throws IOException {
    this.network = new TcpProxy(source.port());
    this.copies = copies;
    this.temp = temp;
    this.common = new ArrayList<>(extraOptions);
    common.addAll(
        List.of(
            "--jdbcUrl=" + source.url(network.port()),
            "--username=reader",
            "--tables=a,b",
            DatabaseTest.BY_CHANGED,
            "--maxRowsPerPartition=60"));
  }

  private List<String> options(String mode, List<String> more) {
    return Stream.of(common, copies.options(mode), List.of("--writeMode=" + mode), more)
        .flatMap(List::stream)
        .toList();
  }

  Running start(String mode, List<String> more) throws IOException {
    return startCommand("extract", options(mode, more));
  }

  private Running startCommand(String command, List<String> options) throws IOException {
    Path folder = Files.createTempDirectory(temp, "run");
    List<String> words = Stream.concat(Stream.of(command), options.stream()).toList();
    return new Running(
        inBackground(() -> Result.of(folder.resolve("report.json"), words)), null, folder);
  }

  Running startProgram(String mode, List<String> more) throws IOException {
    Path folder = Files.createTempDirectory(temp, "run");
    Path report = folder.resolve("report.json");
    List<String> options = new ArrayList<>(options(mode, more));
    options.add("--report=" + report);
    Program program =
        Program.tidemark(
            folder,
            Map.of("JAVA_OPTS", "-XX:TieredStopAtLevel=1 -Djava.io.tmpdir=" + folder),
            "extract",
            options);
    Callable<Result> result =
        () ->
            new Result(
                program.exitCode(),
                "",
                program.printed(),
                Files.exists(report) ? new ObjectMapper().readTree(report.toFile()) : null);
    return new Running(inBackground(result), program, folder);
  }

  private static Future<Result> inBackground(Callable<Result> work) {
    FutureTask<Result> task = new FutureTask<>(work);
    Thread thread = new Thread(task);
    thread.setDaemon(true);
    thread.start();
    return task;
  }

  /** Waits for a run that no fault strikes, and notes how long it took. */
  Result extract(String mode) throws Exception {
    long started = System.nanoTime();
    try (Running run = start(mode, List.of())) {
      Result result = run.result();
      double millis = Math.min(3 * typicalMillis(mode), (System.nanoTime() - started) / 1e6);
      typicalMillis.put(mode, 0.7 * typicalMillis(mode) + 0.3 * millis);
      return result;
    }
  }

  void compact(String mode) throws Exception {
    List<String> output =
        copies.options(mode).stream()
            .filter(option -> !option.matches("--(partitionBy|icebergFormat)=.*"))
            .toList();
    try (Running run = startCommand("compact", output)) {
      run.result();
    }
  }

  double typicalMillis(String mode) {
    return typicalMillis.getOrDefault(mode, 300.0);
  }

  @Override
  public void close() throws IOException {
    network.close();
  }
}
