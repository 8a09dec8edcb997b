package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.tidemark.testkit.Processes;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Promise 8 for pyarrow and pandas. TIDEMARK_TEST_PYTHON names a Python that has them. CI requires
 * it; elsewhere the test is skipped without it.
 */
class PythonReadersTest extends DatabaseTest {
  private static final String PYTHON = System.getenv("TIDEMARK_TEST_PYTHON");

  @Test
  void everyKindOfTableIsReadWithNoOptions() throws Exception {
    assumeTrue(PYTHON != null || System.getenv("CI") != null, "TIDEMARK_TEST_PYTHON is not set");
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, total numeric(12,2), wide numeric(38,9), small"
            + " smallint, tags text[], day date, changed timestamptz)",
        "INSERT INTO t SELECT g, g / 4.0, g, 1, ARRAY['x' || g], '2025-01-01', '2025-01-01Z' FROM"
            + " generate_series(1, 2000) g");
    String[] history = {BY_CHANGED, "--targetNames=t:history", "--maxRowsPerPartition=500"};
    String[] mirror = {
      "--writeMode=merge",
      "--compression=zstd",
      "--targetNames=t:mirror",
      "--maxRowsPerPartition=500"
    };
    extract(history);
    extract(mirror);
    extract("--targetNames=t:empty", "--where=id < 0");
    // The mirror then has files of both writers, and the history a joined one.
    sql("UPDATE t SET total = 0, changed = now() WHERE id BETWEEN 501 AND 1600");
    extract(history);
    extract(mirror);
    onOutput("snapshot", "--to=" + temp.resolve("latest")).succeeded();
    assertAllReadersAgree(
        output.resolve("history"),
        output.resolve("mirror"),
        output.resolve("empty"),
        temp.resolve("latest/history"));

    sql(
        "ALTER TABLE t ADD added int, ALTER id TYPE bigint, DROP day",
        "DELETE FROM t WHERE id = 7",
        "UPDATE t SET added = 1 WHERE id = 8");
    extract(history);
    extract(mirror);
    assertAllReadersAgree(output.resolve("history"), output.resolve("mirror"));
    assertThat(files("SELECT count(*) FROM {history} UNION ALL SELECT count(*) FROM {mirror}"))
        .containsExactly("3101", "1999");
  }

  private void assertAllReadersAgree(Path... folders) throws Exception {
    List<String> command = new ArrayList<>(List.of(PYTHON, "src/test/resources/read_folder.py"));
    Stream.of(folders).forEach(folder -> command.add(folder.toString()));
    List<String> lines =
        Processes.run(new ProcessBuilder(command), temp.resolve("python.log"))
            .lines()
            .filter(line -> line.matches("(pyarrow|pandas) .*"))
            .toList();
    assertThat(lines).hasSize(2 * folders.length);
    for (int i = 0; i < lines.size(); i++) {
      List<String> expected =
          Sql.files(
              folders[i / 2],
              "SELECT concat_ws('|', id, total, tags[1], _tidemark_run) FROM {.} ORDER BY 1");
      assertThat(lines.get(i)).endsWith(" " + String.join(";", expected));
    }
  }
}
