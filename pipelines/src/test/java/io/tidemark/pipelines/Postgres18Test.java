package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** The newest version, and what is new in its catalogue. */
class Postgres18Test extends PostgresVersionContract {
  Postgres18Test() {
    super(18);
  }

  @Test
  void aVirtualColumnIsCopiedAndFollowsANewExpression() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) VIRTUAL)",
        "INSERT INTO t VALUES (1), (2)");
    extract(MERGE);
    assertThat(files("SELECT id, twice FROM {t} ORDER BY id")).containsExactly("1|2", "2|4");
    // This writes no row.
    sql("ALTER TABLE t ALTER twice SET EXPRESSION AS (id * 3)");
    extract(MERGE);
    assertThat(files("SELECT id, twice FROM {t} ORDER BY id")).containsExactly("1|3", "2|6");
  }
}
