package io.tidemark.transforms.source.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.source.jdbc.oracle.OracleDialect;
import io.tidemark.transforms.source.jdbc.sqlserver.SqlServerDialect;
import java.sql.Types;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the vendors' manuals ask for, and H2 cannot show. */
class VendorSqlTest {
  private static SourceColumn column(
      JdbcDialect dialect, String type, int code, int precision, int scale) {
    JdbcDialect.Mapping mapping =
        dialect.map(new JdbcDialect.JdbcType(type, code, precision, scale));
    return new SourceColumn(
        "c",
        0,
        "c",
        List.of(type),
        mapping.baseType(),
        mapping.type(),
        null,
        false,
        true,
        mapping.orderable(),
        false,
        null);
  }

  private static JdbcDialect dialect(String name) {
    return name.equals("oracle") ? new OracleDialect() : new SqlServerDialect();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      quoteCharacter = '"',
      value = {
        "sqlserver ~ datetime ~ 2025-02-03T04:05:06.007Z ~ CAST('2025-02-03T04:05:06.007' AS"
            + " DATETIME)",
        "sqlserver ~ datetime ~ 2025-02-03T04:05:06.003333Z ~ CAST('2025-02-03T04:05:06.003' AS"
            + " DATETIME)",
        "sqlserver ~ datetime ~ 1700-01-01T00:00:00Z ~ CAST('1753-01-01T00:00:00' AS DATETIME)",
        "sqlserver ~ smalldatetime ~ 9999-12-31T23:59:59.999999Z ~ CAST('9999-12-31T23:59:59.997'"
            + " AS DATETIME)",
        "sqlserver ~ datetime2 ~ 2025-02-03T04:05:06.5000003Z ~ '2025-02-03T04:05:06.5000003'",
        "sqlserver ~ datetimeoffset ~ 2025-02-03T04:05:06Z ~ '2025-02-03T04:05:06+00:00'",
        "oracle ~ date ~ 2025-02-03T04:05:06.5Z ~ TO_DATE('2025-02-03 04:05:06', 'YYYY-MM-DD"
            + " HH24:MI:SS')",
        "oracle ~ timestamp with local time zone ~ 2025-02-03T04:05:06Z ~ TIMESTAMP '2025-02-03"
            + " 04:05:06 +00:00'"
      })
  void aTimeIsWrittenAsItsColumnNeedsIt(
      String database, String type, Instant time, String expected) {
    assertThat(
            dialect(database)
                .constant(column(dialect(database), type, Types.TIMESTAMP, 0, 0), time))
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "0,-127,text",
    "0,0,text",
    "126,-127,text",
    "4,0,'decimal(4,0)'",
    "2,-3,'decimal(5,0)'",
    "38,10,'decimal(38,10)'"
  })
  void aNumberOfOracleIsADecimalOnlyWhereItsDigitsAreDeclared(
      int precision, int scale, String expected) {
    assertThat(column(new OracleDialect(), "number", Types.NUMERIC, precision, scale).type())
        .hasToString(expected);
  }

  @Test
  void textOfSqlServerIsComparedInItsOwnCharacterSet() {
    SqlServerDialect dialect = new SqlServerDialect();
    assertThat(
            dialect.constant(column(dialect, "nvarchar", Types.NVARCHAR, 9, 0), "it's")
                + dialect.constant(column(dialect, "varchar", Types.VARCHAR, 9, 0), "a")
                + dialect.quote("a]b"))
        .isEqualTo("N'it''s''a'[a]]b]");
  }
}
