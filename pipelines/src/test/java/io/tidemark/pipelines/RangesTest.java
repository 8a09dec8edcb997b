package io.tidemark.pipelines;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.testkit.Await;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranges cover every row once, whatever the key. */
class RangesTest extends DatabaseTest {
  private static final String PAD = "repeat(md5(g::text), 5)";

  /** Key types, each with an expression for a random value that includes its extremes. */
  private static final List<List<String>> KEYS =
      List.of(
          List.of(
              "bigint",
              "(ARRAY[-9223372036854775808, 9223372036854775807, 0, (random() * 9e18)::int8,"
                  + " (random() * 50)::int8, -(random() * 1e9)::int8])[1 + floor(random() * 6)]"),
          List.of(
              "uuid",
              "CASE WHEN random() < 0.1 THEN repeat((ARRAY['0', 'f', '8'])[1 + floor(random() *"
                  + " 3)], 32) ELSE md5(random()::text) END::uuid"),
          List.of(
              "text COLLATE \"und-x-icu\"",
              "(SELECT string_agg((ARRAY['a', 'A', 'ä', 'Z', ' ', '''', '\\', '\"', ';--', '',"
                  + " '😀', E'\\n"
                  + "', '?', '{d}'])[1 + floor(random() * 14)], '') FROM generate_series(0, g %"
                  + " 3))"),
          List.of("char(4)", "substr(md5(random()::text), 1, g % 5)"),
          List.of(
              "timestamptz",
              "CASE WHEN random() < 0.05 THEN (ARRAY['infinity', '-infinity', '0200-07-01 BC'])[1 +"
                  + " floor(random() * 3)]::timestamptz ELSE timestamptz '2025-03-30Z' + random() *"
                  + " interval '3 hours' END"),
          List.of(
              "numeric",
              "CASE WHEN random() < 0.05 THEN 'NaN' ELSE round((random() * 20 - 10)::numeric, g %"
                  + " 4) END"),
          List.of(
              "float8",
              "CASE WHEN random() < 0.05 THEN (ARRAY['NaN', '-0', 'Infinity'])[1 + floor(random() *"
                  + " 3)]::float8 ELSE 1 + random() * 1e-14 END"),
          List.of("boolean", "random() < 0.9"),
          List.of("bytea", "decode(substr(md5(random()::text), 1, 2 * (g % 3)), 'hex')"),
          List.of(
              "interval",
              "floor(random() * 60) * interval '1 day' - floor(random() * 3) * interval '1 month'"),
          List.of("size", "(enum_range(NULL::size))[1 + floor(random() * 3)]"));

  private JsonNode plannedRanges(String... options) throws IOException {
    return run("plan", options).succeeded().table().get("ranges");
  }

  @Test
  void randomKeysAreCoveredOnceWithinTheCeiling() throws Exception {
    Random random = new Random(20270102);
    sql("CREATE TYPE size AS ENUM ('small', 'medium', 'large')");
    for (int round = 0; round < 3; round++) {
      List<String> tables = new ArrayList<>();
      for (int i = 0; i < KEYS.size(); i++) {
        List<List<String>> key = new ArrayList<>(List.of(KEYS.get(i)));
        while (key.size() <= round) {
          key.add(KEYS.get(random.nextInt(KEYS.size())));
        }
        String table = "r" + round + "_" + i;
        tables.add(table);
        sql(
            "CREATE TABLE %s (n int, %s, PRIMARY KEY (%s)); SELECT setseed(%s); INSERT INTO %s SELECT g, %s FROM generate_series(1, 150) g ON CONFLICT DO NOTHING"
                .formatted(
                    table,
                    IntStream.range(0, key.size())
                        .mapToObj(k -> "k" + k + " " + key.get(k).get(0))
                        .collect(joining(", ")),
                    IntStream.range(0, key.size()).mapToObj(k -> "k" + k).collect(joining(", ")),
                    random.nextFloat(),
                    table,
                    key.stream().map(each -> each.get(1)).collect(joining(", "))));
      }
      long ceiling = 3L + random.nextInt(12);
      extract("--tables=r" + round + "_*", "--maxRowsPerPartition=" + ceiling);
      for (String table : tables) {
        assertThat(files("SELECT n FROM {" + table + "} ORDER BY n"))
            .as(table)
            .isEqualTo(source("SELECT n FROM " + table + " ORDER BY n"));
        assertThat(fileSizes(table)).as(table).allMatch(rows -> rows <= ceiling);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 11, 22, 23, 30})
  void noRowFallsBetweenRanges(int ceiling) throws Exception {
    sql("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t SELECT generate_series(-11, 11)");
    assertThat(extract("--maxRowsPerPartition=" + ceiling).number("ranges"))
        .isEqualTo((23 + ceiling - 1) / ceiling);
    assertThat(files("SELECT id FROM {t} ORDER BY id"))
        .isEqualTo(source("SELECT id FROM t ORDER BY id"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"bucket", "nullif(bucket, bucket) AS bucket"})
  void nullsInADeclaredKeyHaveARange(String column) throws Exception {
    sql(
        "CREATE TABLE base (bucket int, label text)",
        "INSERT INTO base VALUES (5, 'p'), (50, 'q'), (NULL, 'r'), (NULL, 's'), (50, NULL)",
        "CREATE VIEW t AS SELECT " + column + ", label FROM base");
    for (String key : List.of("bucket", "bucket,label")) {
      extract("--primaryKeys=" + key, "--maxRowsPerPartition=1");
      assertThat(files("SELECT label FROM {t} ORDER BY 1"))
          .containsExactly("p", "q", "r", "s", "null");
    }
  }

  @Test
  void aTableWithNoKeyIsSplitByPagesEvenWhereTheyAreEmpty() throws Exception {
    sql(
        "CREATE TABLE t (id int, pad text)",
        "INSERT INTO t SELECT g, repeat('x', 900) FROM generate_series(1, 10) g",
        "ANALYZE t",
        "INSERT INTO t SELECT g, repeat('x', 900) FROM generate_series(11, 600) g",
        "DELETE FROM t WHERE id BETWEEN 11 AND 590");
    extract("--maxRowsPerPartition=3");
    assertThat(files("SELECT id FROM {t} ORDER BY id"))
        .isEqualTo(source("SELECT id FROM t ORDER BY id"));
    assertThat(fileSizes("t")).hasSize(7).allMatch(rows -> rows <= 3);
  }

  @Test
  void aViewWithNoKeyCannotMeetACeiling() throws Exception {
    sql("CREATE VIEW t AS SELECT generate_series(1, 10) AS n");
    run("extract", "--maxRowsPerPartition=3").failed(1, "--primaryKeys");
    assertThat(extract("--maxRowsPerPartition=10").number("rowsStored")).isEqualTo(10);
  }

  @Test
  void sampledRangesAreBalancedWhateverTheSkewAndUseTheIndex() throws Exception {
    sql(
        "CREATE TABLE t (tenant int, id bigint, pad text, PRIMARY KEY (tenant, id))",
        "INSERT INTO t SELECT CASE WHEN g < 1000 THEN 1 ELSE 2 END, CASE WHEN g < 218000 THEN g"
            + " ELSE g * 40000000000000 END, "
            + PAD
            + " FROM generate_series(1, 220000) g");
    JsonNode ranges = plannedRanges("--maxConnections=5");
    assertThat(ranges.findValuesAsText("cut")).containsExactly("KEYS", "KEYS", "KEYS", "KEYS");
    assertThat(ranges.get(1).get("bounds").asText()).startsWith("\"tenant\" = '2' AND");
    extract("--maxConnections=5");
    assertThat(fileSizes("t")).hasSize(4).allMatch(rows -> rows > 45_000 && rows < 65_000);
    assertThat(files("SELECT count(DISTINCT id), count(*) FROM {t}"))
        .containsExactly("220000|220000");
    Await.until(
        () -> source("SELECT idx_tup_fetch >= 220000 FROM pg_stat_user_tables").contains("t"));
    assertThat(source("SELECT idx_tup_fetch + seq_tup_read < 220000 * 2 FROM pg_stat_user_tables"))
        .containsExactly("t");

    sql(
        "CREATE VIEW plain AS TABLE t",
        "CREATE VIEW numbered AS SELECT row_number() OVER () AS id, pad FROM t",
        "ANALYZE t");
    assertThat(plannedRanges("--tables=plain", "--primaryKeys=tenant,id", "--maxConnections=3"))
        .hasSize(3);
    assertThat(plannedRanges("--tables=numbered", "--primaryKeys=id", "--maxConnections=3"))
        .hasSize(1);
    assertThat(extract("--tables=plain", "--primaryKeys=tenant,id").number("rowsStored"))
        .isEqualTo(220_000);
  }

  @ParameterizedTest
  @ValueSource(strings = {"PRIMARY KEY", ""})
  void aRandomKeyOrNoKeyIsSplitByPages(String key) throws Exception {
    sql(
        "CREATE TABLE t (id uuid " + key + ", pad text, changed timestamptz)",
        "INSERT INTO t SELECT md5(g::text)::uuid, "
            + PAD
            + ", now() FROM generate_series(1, 120000) g");
    assertThat(run("plan", "--maxConnections=3").succeeded().out())
        .contains("2 ranges of pages (ctid)");
    extract("--maxConnections=3", BY_CHANGED);
    assertThat(fileSizes("t")).hasSize(2).allMatch(rows -> rows > 50_000);
    assertThat(files("SELECT count(DISTINCT id), count(*) FROM {t}"))
        .containsExactly("120000|120000");

    sql("UPDATE t SET changed = now() WHERE id < '01000000-0000-0000-0000-000000000000'");
    assertThat(extract("--maxConnections=3", BY_CHANGED).number("ranges"))
        .as("a small change is one range")
        .isEqualTo(1);
  }

  @Test
  void tooManyRangesAreRefused() throws Exception {
    sql("CREATE TABLE t AS SELECT generate_series(1, 100002) AS id");
    run("extract", "--maxRowsPerPartition=1").failed(1, "more than 100000 ranges");
  }

  @Test
  void aChildThatAllowsNullInItsParentsKeyLosesNoRow() throws Exception {
    sql(
        "CREATE TABLE t (id int NOT NULL)",
        "CREATE TABLE child () INHERITS (t)",
        "ALTER TABLE child ALTER id DROP NOT NULL",
        "CREATE INDEX ON child (id)",
        "INSERT INTO child SELECT nullif(g, 7) FROM generate_series(1, 100) g");
    extract("--primaryKeys=id", "--maxRowsPerPartition=10");
    assertThat(files("SELECT count(*) FROM {t}")).containsExactly("100");
  }
}
