package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.transforms.plan.RunResult;
import org.junit.jupiter.api.Test;

/** The contract on PostgreSQL, and what is particular to its queries. */
class PostgresDialectTest extends DialectContract {
  @Override
  boolean seesTransactions() {
    return true;
  }

  @Test
  void aQueryKeepsTheTypesOfItsTablesAndItsQuestionMarks() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, doc jsonb, price numeric(6,2), tags numeric(3,1)[],"
            + " round numeric(2,-3))",
        "INSERT INTO t VALUES (1, '{\"a\": 1}', 1.5, '{2}', 99000), (2, '{}', 0, NULL, 0)");

    extract(
        query(
            "SELECT *, price * 2 AS twice FROM t WHERE doc ? 'a' AND doc ??| '{a}' AND $$;$$ <>"
                + " ''"));

    assertThat(columns("t"))
        .containsExactly(
            "id INTEGER",
            "doc VARCHAR",
            "price DECIMAL(6,2)",
            "tags DECIMAL(3,1)[]",
            "round DECIMAL(5,0)",
            "twice DECIMAL(38,9)");
    assertThat(files("SELECT id, twice FROM {t}")).containsExactly("1|3.000000000");
    run("extract", query("SELECT * FROM t a JOIN t b ON true"))
        .failed(2, "several columns named id");
  }

  @Test
  void underOneSnapshotNumberedRowsAreSplitByTheirKey() throws Exception {
    createTable();

    RunResult record =
        extractAndAfterRanges(
            1,
            () -> sql("UPDATE t SET v = 'moved'", "DELETE FROM t WHERE id % 2 = 0"),
            query(
                "(select *, row_number() over() as rn from t) x",
                "--splitByColumn=rn",
                "--numMappers=4",
                "--maxConnections=2"));

    assertThat(record.tables().get(0).ranges()).isGreaterThanOrEqualTo(4);
    assertThat(
            files(
                "SELECT count(DISTINCT id), count(DISTINCT rn), max(rn), count(*) FILTER (v ="
                    + " 'moved') FROM {t}"))
        .containsExactly("60|60|60|0");
  }

  @Test
  void rowsThatEnterAQueryWithNoWriteAreNotMissed() throws Exception {
    createTable();
    sql("UPDATE t SET changed = '2025-06-01' WHERE id = 1");
    String[] options =
        query(
            "SELECT * FROM t ORDER BY id LIMIT 2",
            BY_CHANGED,
            "--primaryKeys=id",
            "--numMappers=2");
    extract(options);
    sql("DELETE FROM t WHERE id = 2");

    assertThat(extract(options).text("message")).contains("limits");

    assertThat(files("SELECT id FROM {t} ORDER BY id")).containsExactly("1", "2", "3");
  }

  @Test
  void aHiddenColumnIsCopiedAndAFunctionThatWritesIsRefused() throws Exception {
    createTable();
    sql(
        "CREATE FUNCTION wipe() RETURNS boolean SECURITY DEFINER LANGUAGE sql AS 'DELETE FROM t"
            + " RETURNING true'");

    extract("--extraColumns=ctid", "--maxRowsPerPartition=30");
    run("extract", "--query=SELECT wipe()", "--targetName=w", "--tables=")
        .failed(1, "read-only transaction");

    assertThat(files("SELECT ctid FROM {t} WHERE id = 60")).containsExactly("(0,60)");
  }
}
