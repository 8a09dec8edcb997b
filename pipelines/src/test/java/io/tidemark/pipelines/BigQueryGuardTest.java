package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Promises 1 and 2 with a dataset as the output. */
@OnDirectRunner
class BigQueryGuardTest extends GuardTest {
  @RegisterExtension final Warehouse warehouse = new Warehouse();

  /** Here -0 is stored as 0. */
  @Override
  @Test
  void aValueThatReturnsIsANewVersion() throws Exception {
    sql(
        "CREATE TABLE t (id text PRIMARY KEY, v real, changed date DEFAULT '2025-01-01')",
        "INSERT INTO t VALUES ('k', '-0')");
    extract(BY_CHANGED);
    for (String value : List.of("0", "NULL", "'-0'")) {
      sql("UPDATE t SET v = " + value);
      extract(BY_CHANGED);
    }
    assertThat(files("SELECT _tidemark_run, v FROM {t} ORDER BY 1"))
        .containsExactly("1|0.0", "2|null", "3|0.0");
    run("verify", BY_CHANGED).succeeded();
  }
}
