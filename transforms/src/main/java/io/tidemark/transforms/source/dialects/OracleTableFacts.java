package io.tidemark.transforms.source.dialects;

import io.tidemark.transforms.source.jdbc.TableFacts;

/** What the catalogue of Oracle Database says about a table. */
final class OracleTableFacts implements TableFacts {
  @Override
  public String statisticsQuery() {
    return """
    SELECT 0, 0, object_id || CASE object_type WHEN 'VIEW' THEN timestamp END FROM all_objects
    WHERE owner = ? AND object_name = ? AND object_type IN ('TABLE', 'VIEW')\
    """;
  }
}
