package io.tidemark.pipelines;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testkit.Folders;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Promise 4: every row of the type table. */
class TypesTest extends DatabaseTest {

  /** Source type, literal, DuckDB's name for the stored type, and the value as DuckDB prints it. */
  private static final String CASES =
      """
      boolean ~ false ~ BOOLEAN ~ false
      smallint ~ -32768 ~ SMALLINT ~ -32768
      integer ~ 2147483647 ~ INTEGER ~ 2147483647
      bigint ~ -9223372036854775808 ~ BIGINT ~ -9223372036854775808
      real ~ NaN ~ FLOAT ~ nan
      real ~ -0 ~ FLOAT ~ -0.0
      float8 ~ -Infinity ~ DOUBLE ~ -inf
      float8 ~ 5e-324 ~ DOUBLE ~ 5e-324
      text ~  ~ VARCHAR ~\s
      text ~ NULL ~ VARCHAR ~ NULL
      varchar(9) ~ größe 😀 ~ VARCHAR ~ größe 😀
      char(3) ~ a ~ VARCHAR ~ a\s\s
      name ~ some ~ VARCHAR ~ some
      "char" ~ x ~ VARCHAR ~ x
      bytea ~ \\x00ff ~ BLOB ~ \\x00\\xFF
      numeric(7,3) ~ -6.125 ~ DECIMAL(7,3) ~ -6.125
      numeric(18,0) ~ 999999999999999999 ~ DECIMAL(18,0) ~ 999999999999999999
      numeric(38,10) ~ -9999999999999999999999999999.9999999999 ~ DECIMAL(38,10) ~ -9999999999999999999999999999.9999999999
      numeric(30,0) ~ -18446744073709551616 ~ DECIMAL(30,0) ~ -18446744073709551616
      numeric(2,-3) ~ 99000 ~ DECIMAL(5,0) ~ 99000
      numeric(3,5) ~ 0.00999 ~ DECIMAL(5,5) ~ .00999
      numeric(39,1) ~ 1 ~ VARCHAR ~ 1.0
      numeric ~ 0.1428571428571428571428571428571428571428571 ~ VARCHAR ~ 0.1428571428571428571428571428571428571428571
      numeric ~ 0.000031 ~ DECIMAL(38,9) ~ 0.000031000
      numeric ~ 9007199254740993 ~ DECIMAL(38,9) ~ 9007199254740993.000000000
      numeric ~ NaN ~ VARCHAR ~ NaN
      money ~ 2500.75 ~ DECIMAL(19,2) ~ 2500.75
      money ~ -0.05 ~ DECIMAL(19,2) ~ -0.05
      money ~ -92233720368547758.08 ~ DECIMAL(19,2) ~ -92233720368547758.08
      date ~ 1969-12-31 ~ DATE ~ 1969-12-31
      date ~ 0200-07-01 BC ~ DATE ~ 0200-07-01 (BC)
      date ~ 20251-07-01 ~ DATE ~ 20251-07-01
      date ~ infinity ~ DATE ~ 9999-12-31
      date ~ -infinity ~ DATE ~ 0001-01-01
      timestamp ~ 1969-12-31 00:10:00.5 ~ TIMESTAMP ~ 1969-12-31 00:10:00.5
      timestamp ~ 2025-08-09 17:45:00.000123 ~ TIMESTAMP ~ 2025-08-09 17:45:00.000123
      timestamp ~ 0200-07-01 08:00 BC ~ TIMESTAMP ~ 0200-07-01 (BC) 08:00:00
      timestamp ~ 20251-07-01 08:00 ~ TIMESTAMP ~ 20251-07-01 08:00:00
      timestamptz ~ 2025-01-01 05:30+05:30 ~ TIMESTAMP WITH TIME ZONE ~ 2025-01-01 00:00:00+00
      timestamptz ~ infinity ~ TIMESTAMP WITH TIME ZONE ~ 9999-12-31 23:59:59.999999+00
      timestamptz ~ -infinity ~ TIMESTAMP WITH TIME ZONE ~ 0001-01-01 00:00:00+00
      time ~ 24:00:00 ~ VARCHAR ~ 24:00:00
      timetz ~ 01:02:03.5+02 ~ VARCHAR ~ 01:02:03.5+02
      interval ~ 1 year -2 days 3.5 seconds ~ VARCHAR ~ P1Y-2DT3.5S
      uuid ~ 80000000-0000-0000-0000-0000000000FF ~ VARCHAR ~ 80000000-0000-0000-0000-0000000000ff
      json ~ {"a":  1} ~ VARCHAR ~ {"a":  1}
      jsonb ~ {"big":98765432109876543210987} ~ VARCHAR ~ {"big": 98765432109876543210987}
      jsonb ~ null ~ VARCHAR ~ null
      xml ~ <a>1</a> ~ VARCHAR ~ <a>1</a>
      mood ~ sad ~ VARCHAR ~ sad
      bit(4) ~ 0011 ~ VARCHAR ~ 0011
      inet ~ 10.0.0.1 ~ VARCHAR ~ 10.0.0.1
      oid ~ 4294967295 ~ VARCHAR ~ 4294967295
      tstzrange ~ [2025-01-01 01:00+01,) ~ VARCHAR ~ ["2025-01-01 00:00:00+00",)
      int4multirange ~ {[1,3)} ~ VARCHAR ~ {[1,3)}
      pair ~ (,) ~ VARCHAR ~ (,)
      point ~ (1.5,2) ~ VARCHAR ~ (1.5,2)
      int2vector ~ 1 2 ~ VARCHAR ~ 1 2
      price ~ 1.5 ~ DECIMAL(6,2) ~ 1.50
      prices ~ {1.5,NULL} ~ DECIMAL(6,2)[] ~ [1.50, NULL]
      prices[] ~ {"{1}"} ~ VARCHAR[] ~ ['{1.00}']
      int[] ~ {} ~ INTEGER[] ~ []
      int[] ~ {NULL} ~ INTEGER[] ~ [NULL]
      boolean[] ~ {t,NULL,f} ~ BOOLEAN[] ~ [true, NULL, false]
      int[][] ~ {{4,5},{6,7}} ~ VARCHAR ~ {{4,5},{6,7}}
      varchar(3)[] ~ {a,""} ~ VARCHAR[] ~ [a, '']
      numeric[] ~ {1.50,NaN} ~ VARCHAR[] ~ [1.50, NaN]
      money[] ~ {1.5} ~ DECIMAL(19,2)[] ~ [1.50]
      date[] ~ {infinity} ~ DATE[] ~ [9999-12-31]
      bit(4)[] ~ {0110,0001} ~ VARCHAR[] ~ [0110, 0001]
      inet[] ~ {10.0.0.1,NULL} ~ VARCHAR[] ~ [10.0.0.1, NULL]
      box[] ~ {(1,1),(0,0);(2,2),(0,0)} ~ VARCHAR[] ~ ['(1,1),(0,0)', '(2,2),(0,0)']
      jsonb[] ~ {1,"null"} ~ VARCHAR[] ~ [1, 'null']
      """;

  @Test
  void eachTypeArrivesAsTheTableSaysAndSurvivesARewrite() throws Exception {
    List<String[]> cases = CASES.lines().map(line -> line.split(" ~ ", -1)).toList();
    sql(
        "CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE pair AS (a int, b text); CREATE DOMAIN price"
            + " AS numeric(6,2); CREATE DOMAIN prices AS price[]",
        "ALTER ROLE reader IN DATABASE " + database + " SET IntervalStyle = sql_standard",
        IntStream.range(0, cases.size())
            .mapToObj(i -> "c" + i + " " + cases.get(i)[0])
            .collect(joining(", ", "CREATE TABLE t (id int PRIMARY KEY, ", ")")),
        cases.stream()
            .map(each -> "'" + each[1] + "'")
            .collect(joining(", ", "INSERT INTO t VALUES (1, ", ")")),
        "INSERT INTO t VALUES (2)");
    assertThat(extract().number("infinities")).isEqualTo(5);
    String columns =
        IntStream.range(0, cases.size())
            .mapToObj(i -> "typeof(c%d) || ' ' || coalesce(c%d::VARCHAR, '<null>')".formatted(i, i))
            .collect(joining(", "));
    String query =
        "SELECT unnest([" + columns + "]) FROM (FROM {t} WHERE _tidemark_run = 1 ORDER BY id)";
    List<String> expected =
        Stream.concat(
                cases.stream().map(each -> each[2] + " " + each[3]),
                cases.stream().map(each -> each[2] + " <null>"))
            .toList();
    assertThat(files(query)).containsExactlyElementsOf(expected);

    sql("ALTER TABLE t ADD extra int");
    extract("--writeMode=append", "--redefine");
    assertThat(files(query)).containsExactlyElementsOf(expected);
    assertThat(
            files(
                "SELECT DISTINCT count(DISTINCT (type, coalesce(type_length::INT, 0) * (type LIKE"
                    + " 'FIXED%')::INT, repetition_type, duckdb_type)) FROM parquet_schema('"
                    + output
                    + "/t/*.parquet') WHERE name LIKE 'c%' GROUP BY name"))
        .as("rewritten and new files share a schema")
        .containsExactly("1");
    assertThat(
            files(
                "SELECT count(*) FROM parquet_kv_metadata('"
                    + output
                    + "/t/*.parquet') WHERE key = 'org.apache.spark.version' AND value >= '3'"))
        .as("both tell Spark which calendar their ancient dates are in")
        .containsExactly("2");
  }

  /** Source type, a random value, and expressions that print it alike in PostgreSQL and DuckDB. */
  private static final String RANDOM_VALUES =
      """
      boolean ~ r < 0.5 ~ %s::int ~ %s::INT
      smallint ~ r * 65535 - 32768 ~ %s ~ %s
      integer ~ hashint8(h) ~ %s ~ %s
      bigint ~ h ~ %s ~ %s
      real ~ CASE h & 63 WHEN 0 THEN 'NaN' WHEN 1 THEN '-0' WHEN 2 THEN 0 ELSE (r - 0.5) * 10 ^ (h % 30) END ~ %s ~ %s
      float8 ~ CASE h & 63 WHEN 0 THEN '-Infinity' WHEN 1 THEN '-0' WHEN 2 THEN 0 ELSE (r - 0.5) * 10 ^ (h % 290) END ~ %s ~ %s
      numeric(9,4) ~ h % 1000000000 / 10000.0 ~ %s ~ %s::VARCHAR
      numeric(18,7) ~ h % (10 ^ (1 + abs(h % 18)))::int8 * 0.0000001 ~ %s ~ %s::VARCHAR
      numeric(38,9) ~ h::numeric * (hashint8extended(h, 1) % (10 ^ abs(h % 19))::int8) * 0.000000001 ~ %s ~ %s::VARCHAR
      numeric(38,0) ~ h % 1000 * 10::numeric ^ abs(hashint8(h) % 35) ~ %s ~ %s::VARCHAR
      numeric(60,20) ~ h::numeric / 7 ~ %s ~ %s
      money ~ h * 0.01 ~ %s::numeric ~ %s::VARCHAR
      text ~ left(repeat(chr(1 + abs(h % 55000)::int) || md5(h::text), 4), abs(h % 100)::int) ~ %s ~ %s
      text ~ left(md5(h::text), abs(h % 11)::int) ~ %s ~ %s
      bytea ~ substr('\\x0000000000000000'::bytea || int8send(h) || '\\xff', 1 + abs(h % 9)::int, abs(h % 17)::int) ~ encode(%s, 'hex') ~ lower(hex(%s))
      date ~ date '2000-01-01' + (h % 2400000)::int ~ %s - date '1970-01-01' ~ %s - DATE '1970-01-01'
      timestamp ~ timestamp '2000-01-01' + (h % 200000000000000000 || ' microseconds')::interval ~ (extract(epoch FROM %s) * 1e6)::int8 ~ epoch_us(%s)
      timestamptz ~ timestamptz '1970-01-01Z' + (h % 4000000000000000 || ' microseconds')::interval ~ (extract(epoch FROM %s) * 1e6)::int8 ~ epoch_us(%s)
      time ~ time '00:00' + r * interval '1 day' ~ %s::text ~ %s
      interval ~ make_interval(months => (h % 99)::int, secs => (r - 0.5) * 1e6) ~ %s::text ~ %s
      uuid ~ md5(h::text)::uuid ~ %s ~ %s
      jsonb ~ jsonb_build_object(md5(h::text), ARRAY[r]) ~ %s ~ %s
      bigint[] ~ (ARRAY[h, NULL, h % 5, -1])[1:abs(h % 5)] ~ to_json(%s) ~ to_json(%s)::VARCHAR
      text[] ~ (ARRAY[md5(h::text), '', NULL])[abs(h % 3):abs(h % 4)] ~ to_json(%s) ~ to_json(%s)::VARCHAR
      """;

  /**
   * The rows pass through few, many and unique values, and runs of NULL, to reach every encoding.
   */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void randomValuesOfEveryTypeSurvive(boolean uniqueFirst) throws Exception {
    List<String[]> cases = RANDOM_VALUES.lines().map(line -> line.split(" ~ ", -1)).toList();
    Function<Integer, String> columns =
        field ->
            IntStream.range(0, cases.size())
                .mapToObj(i -> cases.get(i)[field].replace("%s", "c" + i))
                .collect(joining(", "));
    int rows = uniqueFirst ? 27_001 : 70_003;
    String seed =
        uniqueFirst
            ? "g"
            : "CASE WHEN g < 3000 THEN g / 100 WHEN g < 25000 THEN hashint4(g) % 300 ELSE g END";
    sql(
        IntStream.range(0, cases.size())
            .mapToObj(i -> "c" + i + " " + cases.get(i)[0])
            .collect(joining(", ", "CREATE TABLE t (id int PRIMARY KEY, ", ")")),
        "INSERT INTO t SELECT g, %s FROM (SELECT g, hashint8extended(%s, 7) AS h FROM generate_series(1, %d) g) seeds, LATERAL (SELECT (h >> 11 & 9007199254740991) / 9007199254740992::float8 AS r) unit"
            .formatted(
                IntStream.range(0, cases.size())
                    .mapToObj(
                        i ->
                            "CASE WHEN hashint4(g * 31 + %d) %% 13 <> 0 AND g NOT BETWEEN 5000 AND 5200 THEN %s END"
                                .formatted(i, cases.get(i)[1]))
                    .collect(joining(", ")),
                seed,
                rows));
    extract("--maxConnections=2");
    assertEqualToSource(cases, rows, columns);
    // With -0 among the values a rewrite goes through our writer, and without it through DuckDB's.
    if (uniqueFirst) {
      sql("UPDATE t SET c4 = c4 + 0, c5 = c5 + 0");
    }
    extract("--maxRowsPerPartition=10000", "--coalesce");
    assertThat(
            files(
                "SELECT created_by LIKE 'DuckDB%' FROM parquet_file_metadata('"
                    + output
                    + "/t/*.parquet')"))
        .containsExactly(String.valueOf(uniqueFirst));
    assertEqualToSource(cases, rows, columns);
  }

  private void assertEqualToSource(
      List<String[]> cases, int rows, Function<Integer, String> columns) throws SQLException {
    List<String> expected = source("SELECT id, " + columns.apply(2) + " FROM t ORDER BY id");
    List<String> actual = files("SELECT id, " + columns.apply(3) + " FROM {t} ORDER BY id");
    assertThat(actual).hasSize(rows);
    IntStream.range(0, rows)
        .forEach(row -> assertThat(actual.get(row)).isEqualTo(expected.get(row)));

    // A reader skips row groups by their statistics, so wrong ones lose rows.
    for (int i = 0; i < cases.size(); i++) {
      for (String extreme : List.of("min", "max")) {
        assertThat(
                files(
                    "SET VARIABLE v = (SELECT %2$s FROM {t} WHERE %1$s IS NOT NULL AND id %% 1 = 0); SELECT count(*) > 0 FROM {t} WHERE %1$s = getvariable('v')"
                        .formatted("c" + i, extreme + "(c" + i + ")")))
            .as(extreme + " c" + i)
            .containsExactly("true");
      }
    }
    assertThat(
            files(
                "SELECT min(stats_min_value::BIGINT), max(stats_max_value::BIGINT),"
                    + " sum(stats_null_count) FROM parquet_metadata('"
                    + output
                    + "/t/*.parquet') WHERE path_in_schema = 'c3'"))
        .isEqualTo(source("SELECT min(c3), max(c3), count(*) - count(c3) FROM t"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      value = {
        "numeric(7,3) ~ 6.125 ~ NaN ~ NaN ~ null",
        "int[] ~ {4,5} ~ {{4,5},{6,7}} ~ 2 dimensions ~ null",
        "int[] ~ {4,5} ~ [0:1]={4,5} ~ subscripts ~ null",
        "numeric(3,1)[] ~ {1.0,2.0} ~ {1.0,NaN} ~ NaN ~ [1.0, NULL]",
        "timestamp ~ 2025-01-01 ~ 294276-01-01 00:00:00 ~ after the year ~ null"
      })
  void aValueThatDoesNotFitFailsTheTableAndNamesItsRow(
      String type, String good, String bad, String reason, String asNull) throws Exception {
    sql(
        "CREATE TABLE original (v " + type + ", region text, id int, PRIMARY KEY (region, id))",
        "INSERT INTO original VALUES ('%s', 'eu', 1), ('%s', 'eu', 1000)".formatted(good, bad),
        "CREATE TABLE t AS TABLE original");
    run("extract", "--tables=original")
        .failed(
            1,
            "public.original",
            "Column v",
            reason,
            "region='eu', id=1000",
            "--columnTypes",
            "--onInvalidValue");
    run("extract").failed(1, "public.t", "Column v", "id=1000");
    assertThat(Folders.parquetFiles(output)).isEmpty();

    assertThat(extract("--onInvalidValue=null").number("invalidValues")).isEqualTo(1);
    assertThat(files("SELECT v::VARCHAR FROM {t} WHERE id = 1000")).containsExactly(asNull);
    extract("--columnTypes=t.v:text");
    assertThat(files("SELECT v FROM {t} WHERE id = 1000")).containsExactly(bad);
  }

  @Test
  void overridesApplyByColumnOrTypeAndNeverRound() throws Exception {
    sql(
        "CREATE TABLE t (id bigint PRIMARY KEY, a numeric, b numeric, f float8, flag boolean, day"
            + " date, r real, ns numeric[])",
        "INSERT INTO t VALUES (1, 1.5, -9223372036854775808, 0.1, true, '2025-01-02', 0.5, '{1}')");
    String types =
        "--columnTypes=numeric:decimal(38,2), b:bigint, id=int, f:DECIMAL(3, 2), flag:string,"
            + " day:timestamp, r:double, ns:int16[]";
    extract(types);
    assertThat(
            files(
                "SELECT typeof(COLUMNS(* EXCLUDE (system_timestamp_of_extraction,"
                    + " rdbm_record_last_updated, _tidemark_run))) FROM {t}"))
        .containsExactly(
            "INTEGER|DECIMAL(38,2)|BIGINT|DECIMAL(3,2)|VARCHAR|TIMESTAMP|DOUBLE|SMALLINT[]");
    assertThat(files("SELECT id, a, b, f, flag, day::VARCHAR, r, ns FROM {t}"))
        .containsExactly("1|1.50|-9223372036854775808|0.10|t|2025-01-02 00:00:00|0.5|[1]");
    for (String change :
        List.of(
            "a = 1.005",
            "a = 1e36",
            "a = 'Infinity'",
            "a = 1e-9",
            "b = 9223372036854775808",
            "b = 0.5",
            "f = 0.1 + 0.2::float8",
            "ns = '{32768}'")) {
      sql("UPDATE t SET a = 1, b = 1, f = 1, ns = NULL", "UPDATE t SET " + change);
      run("extract", types).failed(1, "Column " + change.substring(0, change.indexOf(' ')), "id=1");
    }
    sql("UPDATE t SET id = 2147483648, ns = NULL");
    run("extract", types, "--onInvalidValue=null").failed(1, "does not apply to a key");
    run("extract", "--columnTypes=flag:date").failed(2, "cannot be read as date");
    run("extract", "--columnTypes=a:decimal(39,2)").failed(2, "is not a type");
  }

  @ParameterizedTest
  @CsvSource({
    "date,infinity,9999-12-31,merge",
    "timestamp,-infinity,0001-01-01,append",
    "timestamptz,infinity,9999-12-31 23:59:59.999999Z,overwrite"
  })
  void aKeyThatHoldsAnInfinityAndItsStandInFails(
      String type, String infinity, String standIn, String mode) throws Exception {
    sql(
        "CREATE TABLE t (id int, until %s, changed int, PRIMARY KEY (id, until))".formatted(type),
        "INSERT INTO t VALUES (1, '%s', 1), (2, '%s', 2)".formatted(infinity, standIn));
    String[] options = {"--writeMode=" + mode, BY_CHANGED};
    extract(options);
    sql("INSERT INTO t VALUES (1, '%s', 3)".formatted(standIn));
    run("extract", options)
        .failed(
            1, "the key id=1, until=" + standIn.substring(0, 10), "--columnTypes='t.until:text'");
    extract(with(options, "--columnTypes=t.until:text", "--targetNames=t:texts"));
    assertThat(files("SELECT count(DISTINCT (id, until)) FROM {texts}")).containsExactly("3");
  }

  @Test
  void textOfNoKnownEncodingIsCheckedValueByValue() throws Exception {
    database += "_ascii";
    server.execute(
        "postgres",
        "CREATE DATABASE " + database + " ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0");
    sql(
        "CREATE TABLE \"größe\" (id int PRIMARY KEY, name text, names text[]); GRANT SELECT ON"
            + " \"größe\" TO reader",
        "INSERT INTO \"größe\" VALUES (1, 'René', '{René}'), (2, E'Ren\\351', ARRAY['a',"
            + " E'\\351'])");
    String[] options = {"--tables=größe", "--targetNames=größe:t"};
    run("extract", options)
        .failed(1, "Column name holds bytes that are not UTF-8", "id=2", "name:bytes");

    assertThat(extract(with(options, "--onInvalidValue=null")).number("invalidValues"))
        .isEqualTo(2);
    assertThat(files("SELECT name, names::VARCHAR FROM {t} ORDER BY id"))
        .containsExactly("René|[René]", "null|[a, NULL]");

    sql("ALTER TABLE \"größe\" DROP id, DROP names, ADD PRIMARY KEY (name)");
    String[] asBytes = {
      "--tables=größe",
      "--targetNames=größe:raw",
      "--columnTypes=größe.name:bytes",
      "--writeMode=merge",
      "--maxRowsPerPartition=1"
    };
    extract(asBytes);
    assertThat(files("SELECT hex(name) FROM {raw} ORDER BY 1"))
        .containsExactly("52656EC3A9", "52656EE9");
    sql("DELETE FROM \"größe\" WHERE name = 'René'");
    assertThat(extract(asBytes).number("rowsDeleted")).isOne();
  }
}
