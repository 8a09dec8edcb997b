package io.tidemark.transforms.source.jdbc.oracle;

import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.ServerFacts;
import java.time.Instant;
import java.time.OffsetDateTime;

/** What Oracle Database says about itself. */
final class OracleServerFacts implements ServerFacts {
  @Override
  public Instant clock(Database database) {
    return database
        .queryOne(
            "SELECT CURRENT_TIMESTAMP FROM DUAL", row -> row.getObject(1, OffsetDateTime.class))
        .toInstant();
  }
}
