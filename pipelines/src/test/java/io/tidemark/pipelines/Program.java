package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** The packaged program, as a process of its own. */
final class Program {
  static final Path LAUNCHER = Path.of("target/tidemark/bin/tidemark").toAbsolutePath();

  private final Process process;
  private final Path log;

  Program(Path folder, Map<String, String> environment, List<String> command) throws IOException {
    this(folder, environment, new ProcessBuilder(command));
  }

  Program(Path folder, Map<String, String> environment, ProcessBuilder builder) throws IOException {
    log = Files.createTempFile(folder, "program", ".log");
    builder.redirectErrorStream(true).redirectOutput(log.toFile());
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    builder.environment().putAll(environment);
    process = builder.start();
  }

  static Program tidemark(
      Path folder, Map<String, String> environment, String command, List<String> options)
      throws IOException {
    return new Program(
        folder,
        environment,
        Stream.concat(Stream.of(LAUNCHER.toString(), command), options.stream()).toList());
  }

  boolean isAlive() {
    return process.isAlive();
  }

  void kill() throws InterruptedException {
    process.descendants().forEach(ProcessHandle::destroyForcibly);
    process.destroyForcibly().waitFor();
  }

  void terminate() {
    process.destroy();
  }

  /** Stops the process where it is, with its connections open. Returns false if it has ended. */
  boolean freeze() throws IOException, InterruptedException {
    return signal("-STOP");
  }

  void thaw() throws IOException, InterruptedException {
    signal("-CONT");
  }

  private boolean signal(String name) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of("kill", name, Long.toString(process.pid())));
    process.descendants().forEach(child -> command.add(Long.toString(child.pid())));
    if (process.isAlive()) {
      new ProcessBuilder(command).start().waitFor();
    }
    return process.isAlive();
  }

  int exitCode() throws InterruptedException {
    assertThat(process.waitFor(5, TimeUnit.MINUTES)).isTrue();
    return process.exitValue();
  }

  String printed() throws IOException {
    return Files.readString(log);
  }

  /** Waits for the end, which must have the given exit code, and returns all that was printed. */
  String expect(int exitCode) throws Exception {
    int actual = exitCode();
    assertThat(actual).as(printed()).isEqualTo(exitCode);
    return printed();
  }
}
