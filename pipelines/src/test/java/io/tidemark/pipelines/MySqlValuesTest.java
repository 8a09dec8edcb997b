package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import org.junit.jupiter.api.Test;

/** Values that MySQL, MariaDB or their driver would change without an error. */
class MySqlValuesTest extends OnMySqlFlavors {
  /** Does something while new connections have a max_allowed_packet of one megabyte. */
  private void withSmallPackets(Action action) throws Exception {
    sql("SET GLOBAL max_allowed_packet = 1048576");
    try {
      action.run();
    } finally {
      sql("SET GLOBAL max_allowed_packet = DEFAULT");
    }
  }

  @Test
  void aValueOverThePacketSizeArrivesWholeOrFailsItsTable() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, s longtext, b longblob)",
        "INSERT INTO t VALUES (1, repeat('é', 1000000), repeat('b', 2000000))",
        "CREATE VIEW w AS SELECT id, concat(s, '!') AS s FROM t");

    withSmallPackets(
        () -> {
          extract();
          run("extract", "--tables=w").failed(1, "concat()", "Raise max_allowed_packet");
          assertThatThrownBy(() -> LibraryTest.readRows(1, options("--tables=w")))
              .hasMessageContaining("Raise max_allowed_packet");
        });

    assertThat(files("SELECT s = repeat('é', 1000000), octet_length(b) FROM {t}"))
        .containsExactly("true|2000000");
  }

  @Test
  void aSurrogatePairIsJoinedAndHalfOfOneIsInvalid() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, s varchar(9) CHARACTER SET ucs2, l longtext CHARACTER"
            + " SET ucs2)",
        "INSERT INTO t VALUES (1, x'00E9D83DDE00D55C', x'D83DDE00'), (2, x'0061D83D', x'D55C')");

    run("extract").failed(1, "Column s holds half of a surrogate pair", "id=2", "t.s:bytes");
    extract("--columnTypes=t.s:bytes", "--targetNames=t:raw");
    extract("--onInvalidValue=null");

    assertThat(files("SELECT s, l FROM {t} ORDER BY id")).containsExactly("é😀한|😀", "null|한");
    assertThat(files("SELECT hex(s) FROM {raw} WHERE id = 2")).containsExactly("61EDA0BD");
  }

  @Test
  void aCodeThatIsNoCharacterIsInvalidAndNotAQuestionMark() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, s varchar(9) CHARACTER SET cp1250, l longtext"
            + " CHARACTER SET sjis, e enum('x?', 'y') CHARACTER SET cp1251)",
        "INSERT INTO t VALUES (1, x'E83F', x'82A03F', 'x?'), (2, x'613F81', NULL, NULL), (3, '',"
            + " x'8540', 'y')",
        "CREATE VIEW v AS SELECT id, s FROM t");

    run("extract", "--tables=t")
        .failed(1, "Column s holds a code that its character set leaves", "id=2", "t.s:bytes");
    run("extract", "--tables=v").failed(1, "Column s holds a code that its character set leaves");
    extract("--tables=t", "--columnTypes=t.s:bytes,t.l:bytes", "--targetNames=t:raw");
    assertThat(extract("--tables=t", "--onInvalidValue=null").number("invalidValues")).isEqualTo(2);

    assertThat(files("SELECT s, l, e FROM {t} ORDER BY id"))
        .containsExactly("č?|あ?|x?", "null|null|null", "|null|y");
    assertThat(files("SELECT hex(s), hex(l) FROM {raw} WHERE id > 1 ORDER BY id"))
        .containsExactly("613F81|null", "|8540");
  }

  @Test
  void aDocumentOverThePacketSizeIsNamedWithItsKey() throws Exception {
    assumeTrue(flavor == MySqlFlavor.MYSQL, "MariaDB keeps JSON as text");
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, doc json)",
        "INSERT INTO t VALUES (1, '[]'), (2, json_array(repeat('j', 2000000)))");

    withSmallPackets(
        () -> {
          run("extract").failed(1, "Column doc", "max_allowed_packet", "id=2. To store NULL");
          assertThat(extract("--onInvalidValue=null").number("invalidValues")).isOne();
        });

    assertThat(files("SELECT doc FROM {t} ORDER BY id")).containsExactly("[]", "null");
  }

  @Test
  void aVectorArrivesAsAListOfFloats() throws Exception {
    assumeTrue(
        flavor == MySqlFlavor.MYSQL && !mysql.version().startsWith("8."),
        "VECTOR came with MySQL 9");
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v int, e vector(2))",
        "INSERT INTO t VALUES (1, 1, to_vector('[0.1, 16777215]')), (2, 2, NULL)");

    extract("--excludeColumns=e");
    assertIdsAsInSource("t");
    extract();
    extract("--columnTypes=e:text", "--targetNames=t:texts");

    assertThat(files("SELECT typeof(e), e::VARCHAR FROM {t} ORDER BY id"))
        .containsExactly("FLOAT[]|[0.1, 16777215.0]", "FLOAT[]|null");
    assertThat(files("SELECT e FROM {texts} ORDER BY id"))
        .containsExactly("[0.1, 1.6777215E7]", "null");
    run("extract", "--query=SELECT * FROM t", "--targetName=q", "--tables=")
        .failed(2, "Cast such a column");
  }

  @Test
  void zeroDatesAreCountedAndPartlyZeroOnesAreInvalid() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, d date NOT NULL, changed datetime NOT NULL)",
        "INSERT INTO t VALUES (1, '0000-00-00', '0000-00-00 00:00:00'), (3, '2023-04-05',"
            + " '2023-04-05 01:02:03')");
    assertThat(extract(BY_CHANGED, "--username=reader").number("invalidValues")).isEqualTo(2);
    sql("INSERT INTO t VALUES (2, '2023-04-00', 0)");

    run("extract", BY_CHANGED, "--username=reader")
        .failed(1, "Column d holds the date 2023-04-00", "id=2");

    extract(BY_CHANGED, "--username=reader", "--onInvalidValue=null");
    assertThat(files("SELECT id, d::VARCHAR FROM {t} ORDER BY id"))
        .containsExactly("1|null", "2|null", "3|2023-04-05");
    extract("--columnTypes=d:text", "--targetNames=t:texts");
    assertThat(files("SELECT d FROM {texts} ORDER BY id"))
        .containsExactly("0000-00-00", "2023-04-00", "2023-04-05");
  }
}
