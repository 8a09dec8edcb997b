package io.tidemark.transforms.source.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.sql.SqlText;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StandardSqlJudgeTest {
  private static final SourceTable TABLE =
      new SourceTable.Builder("shop", "t", "shop.t", "t")
          .columns(
              Stream.of("id", "Region")
                  .map(
                      name ->
                          new SourceColumn(
                              name,
                              0,
                              name,
                              List.of(),
                              "text",
                              ColumnType.of(ColumnType.Kind.TEXT),
                              null,
                              false,
                              true,
                              true,
                              false,
                              null))
                  .toList())
          .build();

  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      quoteCharacter = '`',
      value = {
        "region IN ('EU', N'US') AND t.id > 1.5e3 ~ false",
        "UPPER(\"Region\") NOT LIKE 'tier_of(%' ~ false",
        "CAST(id AS decimal(9, 2)) BETWEEN 1 AND 2 ~ false",
        "tier_of(id) = 1 ~ true",
        "shop.upper(region) = 'EU' ~ true",
        "\"upper\"(region) = 'EU' ~ true",
        "id < last_closed_id ~ true",
        "id < @id ~ true",
        "region = CURRENT_USER ~ true",
        "region > DATE('now') ~ true",
        "id IN (SELECT id FROM t) ~ true"
      })
  void whatIsNotKnownToBeHarmlessIsTakenForTheWorst(String expression, boolean readsMore) {
    SqlText sql = SqlText.of("where", "a condition", expression, SqlText.Syntax.STANDARD);
    assertThat(new StandardSqlJudge().readsMoreThanItsRow(sql, TABLE)).isEqualTo(readsMore);
  }
}
