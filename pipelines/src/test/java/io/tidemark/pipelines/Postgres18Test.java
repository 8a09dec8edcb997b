package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** The newest version, and what is new in its catalogue. */
class Postgres18Test extends PostgresVersionContract {
  Postgres18Test() {
    super(18);
  }

  @Test
  void aNotNullConstraintThatIsNotValidHidesNoNulls() throws Exception {
    sql(
        "CREATE TABLE nv (code int UNIQUE)",
        "INSERT INTO nv SELECT CASE WHEN g > 5 THEN g END FROM generate_series(1, 3005) g",
        "ALTER TABLE nv ADD CONSTRAINT nn NOT NULL code NOT VALID");
    for (String mode : new String[] {"overwrite", "merge"}) {
      output = temp.resolve(mode);
      String[] options = {"--tables=nv", "--writeMode=" + mode, "--maxRowsPerPartition=1000"};
      assertThat(extract(options).number("ranges")).isGreaterThan(1);
      assertThat(files("SELECT count(*), count(code) FROM {nv}")).containsExactly("3005|3000");
    }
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
