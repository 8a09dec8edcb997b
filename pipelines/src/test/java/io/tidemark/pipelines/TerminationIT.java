package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testkit.Await;
import io.tidemark.testkit.Folders;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** SIGTERM is recorded, reported and cleaned up after. */
class TerminationIT extends DatabaseTest {
  private static final String SLOWLY = "--maxBytesPerSecond=200kB";
  private Path report;
  private Path scratch;

  @BeforeEach
  void loadTable() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v text)",
        "INSERT INTO t SELECT g, md5(g::text) FROM generate_series(1, 200000) g");
    report = temp.resolve("report.json");
    scratch = Files.createDirectories(temp.resolve("scratch"));
    extract();
  }

  private void terminateWhileReading(String command, Path staging, String... more)
      throws Exception {
    Program program =
        Program.tidemark(
            temp,
            Map.of(),
            command,
            options(
                with(
                    more,
                    SLOWLY,
                    "--maxRowsPerPartition=2000",
                    "--report=" + report,
                    "--tempLocation=" + scratch)));
    Await.until(() -> !Folders.parquetFiles(staging).isEmpty());
    program.terminate();
    assertThat(program.expect(143)).containsOnlyOnce("tidemark: ").contains("Stopped by a signal");
    assertThat(report).content().contains("\"succeeded\" : false", "Stopped by a signal");
    assertThat(Folders.tree(scratch)).noneMatch(Files::isRegularFile);
    assertThat(Folders.tree(output.resolve("_tidemark/runs"))).noneMatch(Files::isRegularFile);
  }

  @ParameterizedTest
  @ValueSource(strings = {"extract", "run"})
  void aStoppedRunShowsInStatus(String command) throws Exception {
    terminateWhileReading(
        command,
        output.resolve("_tidemark/tables/t/staging"),
        command.equals("run") ? model("steps: [{tables: t}]") : new String[0]);
    assertThat(onOutput("status").succeeded().out()).contains("failed: Stopped by a signal");
    assertThat(files("SELECT count(*), max(_tidemark_run) FROM {t}")).containsExactly("200000|1");
    extract();
  }

  @Test
  void aStoppedVerifyLeavesNoCopy() throws Exception {
    terminateWhileReading("verify", scratch);
    assertThat(scratch).isEmptyDirectory();
    assertThat(onOutput("status").succeeded().out()).doesNotContain("failed");
  }
}
