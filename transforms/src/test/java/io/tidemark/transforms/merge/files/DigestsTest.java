package io.tidemark.transforms.merge.files;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.transforms.engine.DuckDb;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.store.Stores;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DigestsTest {
  /** DuckDB's own hash gives fewer values than there are rows in each of these. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '~',
      quoteCharacter = '"',
      value = {
        "text ~ SELECT 'abcdefg' || chr(i::INT) || 'abcdefg' || chr(j::INT) || 'the end' FROM"
            + " range(33, 127) a(i), range(33, 127) b(j)",
        "bytes ~ SELECT encode('abcdefg' || chr(i::INT) || 'abcdefg' || chr(j::INT)) FROM range(33,"
            + " 127) a(i), range(33, 127) b(j)",
        "decimal(38,0) ~ SELECT unnest([0, -1, 18446744073709551617]::DECIMAL(38, 0)[])",
        "float64 ~ SELECT unnest([0::DOUBLE, '-0'::DOUBLE, NULL])",
        "int32[] ~ SELECT unnest([[], NULL, [NULL], [NULL, NULL]]::INT[][])",
        "float64[] ~ SELECT unnest([[0::DOUBLE], ['-0'::DOUBLE]])",
      })
  void valuesThatTheEnginesHashConfusesHaveDifferentDigests(String type, String values) {
    String query =
        "SELECT count(*), count(DISTINCT hash(v)), count(DISTINCT hash(%s)) FROM (%s) t(v)";
    try (SqlEngine engine = new DuckDb(Stores.LOCAL)) {
      List<Long> counts =
          engine
              .query(query.formatted(Digests.hashable("v", ColumnType.parse(type)), values))
              .get(0)
              .stream()
              .map(Long::valueOf)
              .toList();

      assertThat(counts.get(2)).isEqualTo(counts.get(0)).isGreaterThan(counts.get(1));
    }
  }
}
