package io.tidemark.transforms.source.dialects;

import io.tidemark.transforms.change.OpenTransactions;
import io.tidemark.transforms.schema.EpochTime;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.ServerFacts;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** What MySQL or MariaDB says about itself. */
final class MySqlServerFacts implements ServerFacts {
  @Override
  public Instant clock(Database database) {
    return EpochTime.parse(
        database.queryOne("SELECT CONCAT(UTC_TIMESTAMP(6))", row -> row.getString(1)));
  }

  @Override
  public @Nullable OpenTransactions openTransactions(Database database) {
    return MySqlTransactions.open(database);
  }
}
