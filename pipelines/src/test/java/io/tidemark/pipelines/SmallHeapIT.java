package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What loads in a heap also merges in it. */
class SmallHeapIT extends DatabaseTest {
  private void inSmallHeap(String command, String... given) throws Exception {
    Program.tidemark(temp, Map.of("JAVA_OPTS", "-Xmx160m"), command, options(given)).expect(0);
  }

  @Test
  void largeValuesThatCompressWellAreRewrittenAndComputedOn() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, body text)",
        "INSERT INTO t SELECT g, g || repeat('x', 1000000) FROM generate_series(1, 240) g");
    String[] merge = {"--writeMode=merge", "--maxRowsPerPartition=1000"};
    inSmallHeap("extract", merge);
    sql("UPDATE t SET body = 'short' WHERE id = 7");
    inSmallHeap("extract", merge);
    inSmallHeap(
        "run",
        model(
"""
steps:
  - {tables: t, writeMode: merge}
  - {sql: SELECT * FROM t, targetName: again}
"""));
    for (String table : List.of("{t}", "{again}")) {
      assertThat(files("SELECT id, md5(body) FROM " + table + " ORDER BY id"))
          .isEqualTo(source("SELECT id, md5(body) FROM t ORDER BY id"));
    }
  }
}
