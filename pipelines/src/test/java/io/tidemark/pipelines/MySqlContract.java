package io.tidemark.pipelines;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.testkit.MySqlServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What MySQL and MariaDB must both do, beyond what every dialect must. */
abstract class MySqlContract extends DialectContract {
  /** Source type, literal, DuckDB's name for the stored type, and the value as DuckDB prints it. */
  private static final String TYPES =
      """
      tinyint(1) ~ 7 ~ SMALLINT ~ 7
      tinyint unsigned ~ 255 ~ SMALLINT ~ 255
      smallint unsigned ~ 65535 ~ INTEGER ~ 65535
      mediumint ~ -8388608 ~ INTEGER ~ -8388608
      int ~ -2147483648 ~ INTEGER ~ -2147483648
      int unsigned ~ 4294967295 ~ BIGINT ~ 4294967295
      int(5) zerofill ~ 42 ~ BIGINT ~ 42
      bigint ~ -9223372036854775808 ~ BIGINT ~ -9223372036854775808
      bigint unsigned ~ 18446744073709551615 ~ DECIMAL(20,0) ~ 18446744073709551615
      decimal(7,3) ~ -6.125 ~ DECIMAL(7,3) ~ -6.125
      decimal(5,0) unsigned ~ 99999 ~ DECIMAL(5,0) ~ 99999
      decimal(38,10) ~ 9999999999999999999999999999.9999999999 ~ DECIMAL(38,10) ~ 9999999999999999999999999999.9999999999
      decimal(65,2) ~ 1 ~ VARCHAR ~ 1.00
      float ~ 16777215 ~ FLOAT ~ 16777215.0
      double ~ 0.30000000000000004 ~ DOUBLE ~ 0.30000000000000004
      bit(1) ~ 1 ~ BOOLEAN ~ true
      bit(4) ~ b'0011' ~ VARCHAR ~ 0011
      bit(64) ~ 9223372036854775809 ~ VARCHAR ~ 1000000000000000000000000000000000000000000000000000000000000001
      year ~ 2155 ~ SMALLINT ~ 2155
      year ~ 0 ~ SMALLINT ~ 0
      time(6) ~ '-838:59:58.5' ~ VARCHAR ~ -838:59:58.500000
      date ~ '1000-01-01' ~ DATE ~ 1000-01-01
      datetime(3) ~ '9999-12-31 23:59:59.999' ~ TIMESTAMP ~ 9999-12-31 23:59:59.999
      timestamp(6) NULL ~ '2025-01-01 00:00:00.000001' ~ TIMESTAMP WITH TIME ZONE ~ 2025-01-01 00:00:00.000001+00
      char(3) ~ '' ~ VARCHAR ~\s
      varchar(9) CHARACTER SET latin1 ~ 'größe' ~ VARCHAR ~ größe
      varchar(9) COLLATE utf8mb4_bin ~ '😀' ~ VARCHAR ~ 😀
      longtext ~ 'long' ~ VARCHAR ~ long
      enum('z','a') ~ 'a' ~ VARCHAR ~ a
      set('x','y') ~ 'y,x' ~ VARCHAR ~ x,y
      binary(2) ~ x'ff' ~ BLOB ~ \\xFF\\x00
      blob ~ x'00ff' ~ BLOB ~ \\x00\\xFF
      point ~ point(0, 0) ~ BLOB ~ \\x00\\x00\\x00\\x00\\x01\\x01\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00
      """;

  MySqlServer mysql;

  abstract MySqlFlavor flavor();

  /** Returns the types that only this server has, in the form of {@link #TYPES}. */
  abstract String ownTypes() throws SQLException;

  @BeforeEach
  void createOwnDatabase() throws Exception {
    mysql = flavor().sharedServer();
    mysql.execute("", "CREATE DATABASE " + database);
  }

  @Override
  Connection connect() throws SQLException {
    return mysql.connect(database);
  }

  @Override
  List<String> sourceOptions() {
    return List.of(
        "--jdbcUrl=" + mysql.url(database).replace("mariadb", "mysql"), "--username=reader");
  }

  @Override
  boolean seesTransactions() {
    return true;
  }

  @Override
  String timestamp() {
    return "datetime(6)";
  }

  @Test
  void eachTypeArrivesAsTheTableSays() throws Exception {
    List<String[]> cases = (TYPES + ownTypes()).lines().map(line -> line.split(" ~ ", -1)).toList();
    List<Integer> numbers = IntStream.range(0, cases.size()).boxed().toList();
    sql(
        numbers.stream()
            .map(i -> "c" + i + " " + cases.get(i)[0])
            .collect(joining(", ", "CREATE TABLE t (id int PRIMARY KEY, ", ")")),
        cases.stream()
            .map(each -> each[1])
            .collect(joining(", ", "INSERT INTO t VALUES (1, ", ")")),
        "INSERT INTO t (id) VALUES (2)");

    extract();

    String values =
        numbers.stream()
            .map(i -> "typeof(c%1$s) || ' ' || coalesce(c%1$s::VARCHAR, '<null>')".formatted(i))
            .collect(joining(", "));
    assertThat(files("SELECT unnest([" + values + "]) FROM (FROM {t} ORDER BY id)"))
        .containsExactlyElementsOf(
            Stream.concat(
                    cases.stream().map(each -> each[2] + " " + each[3]),
                    cases.stream().map(each -> each[2] + " <null>"))
                .toList());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      quoteCharacter = '"',
      value = {
        "bigint unsigned ~ 18446744073709551615 - CAST(seq AS UNSIGNED) * 400000000000000000",
        "enum('z','m','b','a') ~ 1 + seq % 4",
        "binary(16) ~ unhex(left(sha2(seq, 256), 32))",
        "varchar(9) ~ concat(elt(1 + seq % 4, 'a', 'A', 'ä ', char(92)), seq % 3)",
        "timestamp ~ from_unixtime(1700000000 + seq)",
        "int ~ CAST(seq AS SIGNED) - 20"
      })
  void anyKeyIsCoveredOnceAndItsDeletesAreFound(String type, String value) throws Exception {
    sql(
        "CREATE TABLE t (k %s, id int, v int, changed int, PRIMARY KEY (k, id))".formatted(type),
        "INSERT INTO t SELECT %s, seq, 1, seq FROM %s".formatted(value, flavor().numbers(0, 40)));
    // Between comparisons, deletes are found by the server's hashes of the keys.
    String[] options = {"--writeMode=merge", "--guardEvery=24h", BY_CHANGED};
    extract(with(options, "--maxRowsPerPartition=6"));
    assertEqualToSource();
    sql("DELETE FROM t WHERE id IN (3, 30)");

    assertThat(extract(options).number("rowsDeleted")).isEqualTo(2);

    assertEqualToSource();
  }

  @Test
  void compositeRangesUseTheIndexAndOnlyDifferingKeysAreFetched() throws Exception {
    sql(
        "CREATE TABLE t (tenant int, id varchar(32), changed int, PRIMARY KEY (tenant, id))",
        "INSERT INTO t SELECT seq % 3, left(sha2(seq, 256), 32), seq FROM "
            + flavor().numbers(1, 30000),
        "ANALYZE TABLE t");
    for (JsonNode range :
        run("plan", "--maxRowsPerPartition=7000").succeeded().table().get("ranges")) {
      assertThat(source("EXPLAIN FORMAT=TRADITIONAL " + range.get("sql").asText()).get(0))
          .contains("|range|PRIMARY|PRIMARY|");
    }
    try (TcpProxy proxy = new TcpProxy(mysql.port())) {
      String[] options = {
        "--writeMode=merge",
        "--guardEvery=24h",
        BY_CHANGED,
        "--jdbcUrl=jdbc:mariadb://127.0.0.1:" + proxy.port() + "/" + database
      };
      extract(with(options, "--primaryKeys=tenant,id"));
      long loaded = proxy.bytesFromServer();
      sql("DELETE FROM t WHERE changed = 5");
      assertThat(extract(options).number("rowsDeleted")).isOne();
      assertThat(proxy.bytesFromServer() - loaded)
          .as("all keys would be a megabyte")
          .isLessThan(200_000);
    }
  }

  @Test
  void aDateOfZerosLiesInOneRange() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v int, d datetime NOT NULL)",
        "INSERT INTO t SELECT seq, 1, IF(seq < 3, '0000-00-00', '2024-01-01' + INTERVAL seq DAY)"
            + " FROM "
            + flavor().numbers(1, 20));
    extract(query("SELECT * FROM t", "--splitByColumn=d", "--numMappers=4"));
    assertEqualToSource();
  }

  @Test
  void aViewWhoseDefinitionCanBeSeenIsReadAgainOnlyWhenThatChanges() throws Exception {
    createTable();
    sql(
        "CREATE VIEW w AS SELECT * FROM t WHERE id > 30",
        "GRANT SELECT, SHOW VIEW ON " + database + ".* TO reader");
    String[] options = {"--tables=w", BY_CHANGED, "--primaryKeys=id"};
    extract(options);
    assertThat(extract(options).text("message")).isEqualTo("changes by last-updated value");
    sql("CREATE OR REPLACE VIEW w AS SELECT * FROM t");
    assertThat(extract(options).text("message")).contains("replaced or redefined");
  }

  @Test
  void aPreparedTransactionHoldsTheFilterBackAndAnAccountThatCannotSeeItIsRefused()
      throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v int, changed int)",
        "XA START 'x'; INSERT INTO t VALUES (1, 1, 1); XA END 'x'; XA PREPARE 'x'",
        "INSERT INTO t VALUES (2, 2, 2)");
    extract(BY_CHANGED);
    sql("XA COMMIT 'x'");
    extract(BY_CHANGED);
    assertEqualToSource();

    run("extract", BY_CHANGED, "--username=limited").failed(1, "--lastUpdatedOffset");
    extract(BY_CHANGED, "--username=limited", "--lastUpdatedOffset=5");
  }

  @Test
  void anUnknownAccountIsToldSoWhicheverLoginMethodTheServerPretendsItHas() throws Exception {
    // MySQL picks one of three methods for each name, so 30 names meet all of them.
    for (int i = 0; i < 30; i++) {
      run("extract", "--username=nobody" + i).failed(1, "refused the login", "--username");
    }
  }

  @Test
  void aKilledReaderIsReplacedAndAFunctionThatWritesIsRefused() throws Exception {
    createTable();
    sql(
        "CREATE FUNCTION wipe() RETURNS int BEGIN DELETE FROM t; RETURN 1; END",
        "GRANT EXECUTE ON *.* TO reader");

    assertThat(
            extractAndAfterRanges(
                    2,
                    () -> mysql.killSessionsOf("reader"),
                    "--maxRowsPerPartition=10",
                    "--maxConnections=1")
                .succeeded())
        .isTrue();
    assertThat(run("extract", "--query=SELECT wipe() AS w", "--targetName=w", "--tables=").err())
        .contains("READ ONLY");

    assertEqualToSource();
  }

  @Test
  void aMergeFollowsAForeignKeyThatSetsNullWithoutANewLastUpdatedValue() throws Exception {
    sql(
        "CREATE TABLE p (id int PRIMARY KEY)",
        "CREATE TABLE t (id int PRIMARY KEY, v int, changed int, FOREIGN KEY (v) REFERENCES p (id)"
            + " ON DELETE SET NULL)",
        "INSERT INTO p VALUES (1), (2)",
        "INSERT INTO t VALUES (1, 1, 1), (2, 2, 2)");
    extract("--writeMode=merge", BY_CHANGED);
    sql("DELETE FROM p WHERE id = 1");

    extract("--writeMode=merge", BY_CHANGED);

    assertThat(files(ROWS.formatted("{t}"))).containsExactly("1|null", "2|2");
  }

  @Test
  void anAccountNeedsSelectOnlyOnTheColumnsThatItCopies() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, secret int, v varchar(9), shy int INVISIBLE)",
        "INSERT INTO t VALUES (1, 2, 'three')",
        "CREATE USER %1$s; GRANT SELECT (id, v, shy) ON t TO %1$s".formatted(database));

    run("extract", "--username=" + database)
        .failed(1, "only some of its columns (id, v)", "--columns");
    extract("--username=" + database, "--columns=id,v");

    assertEqualToSource();
  }

  @Test
  void aBrokenViewFailsAlone() throws Exception {
    createTable();
    sql(
        "CREATE TABLE gone (id int)",
        "CREATE VIEW broken AS SELECT id FROM gone",
        "DROP TABLE gone");

    run("extract", "--tables=broken,t").failed(1, "broken", "invalid table");

    assertEqualToSource();
  }

  @Test
  void aRestartCallsForAComparingReadAndAReadOnlyEngineIsAReplica() throws Exception {
    createTable();
    String[] options = {"--writeMode=merge", "--guardEvery=24h", BY_CHANGED};
    extract(options);
    assertThat(extract(options).text("message")).startsWith("changes by last-updated value");
    // This stands for a restore, which changes a value and leaves the newest last-updated value.
    sql(
        "UPDATE t SET v = 'restored' WHERE id = 1",
        "UPDATE t SET changed = '2020-01-01' WHERE id = 1");

    try {
      mysql.restart("--innodb-read-only=1");
      run("extract", BY_CHANGED, "--targetNames=t:history").failed(1, "--lastUpdatedOffset");
    } finally {
      mysql.restart();
    }

    assertThat(extract(options).text("message")).contains("the server has restarted");
    assertEqualToSource();
  }

  @Test
  void readRowsSplitsByTextAndBytes() throws Exception {
    sql("CREATE TABLE t (code varchar(9), raw varbinary(4), id int, PRIMARY KEY (code, raw))");
    insert(
        "t",
        40,
        i ->
            "'%s', X'27%02x', %s".formatted(List.of("a", "it''s", "Z", "ä?").get(i % 4), i * 6, i));

    assertThat(LibraryTest.readRows(8, options("--columns=id", "--maxRowsPerPartition=5")))
        .containsExactlyInAnyOrderElementsOf(source("SELECT id FROM t"));
  }

  @Test
  void twoDashesWithNoSpaceAreArithmetic() throws Exception {
    createTable();

    extract(table("--where=id = 5--1"));

    assertThat(files("SELECT id FROM {t}")).containsExactly("6");
  }
}
