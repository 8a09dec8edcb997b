package io.tidemark.transforms.source.jdbc.mysql;

import io.tidemark.transforms.incremental.OpenTransactions;
import io.tidemark.transforms.schema.EpochTime;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.ServerFacts;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** What MySQL or MariaDB says about itself. */
final class MySqlServerFacts implements ServerFacts {
  /** Selects the rows of the process list that have this connection's user name. */
  static final String OWN_ACCOUNT = "LOCATE(CONCAT(user, '@'), USER()) = 1";

  private static final int TRIES = 20;

  @Override
  public Instant clock(Database database) {
    return EpochTime.parse(database.queryText("SELECT CONCAT(UTC_TIMESTAMP(6))"));
  }

  @Override
  public @Nullable OpenTransactions openTransactions(Database database) {
    return MySqlTransactions.open(database);
  }

  /** The uptime is in whole seconds, so it is taken between two readings of the same second. */
  @Override
  public @Nullable String started(Database database) {
    for (int tries = 0; tries < TRIES; tries++) {
      long before = second(database);
      List<Long> uptime = status(database, "Uptime");
      if (uptime.isEmpty()) {
        return null;
      } else if (second(database) == before) {
        return database.queryText("SELECT @@hostname")
            + " at "
            + Instant.ofEpochSecond(before - uptime.get(0));
      }
    }
    // On so slow a link the start is unknown, and a text that matches no other is the safe one.
    return UUID.randomUUID().toString();
  }

  private static long second(Database database) {
    return database.queryLong("SELECT UNIX_TIMESTAMP()");
  }

  /** Returns some of the server's counters, in the order of their names. */
  static List<Long> status(Database database, String... names) {
    return database.query(
        "SHOW GLOBAL STATUS WHERE Variable_name IN ('%s')".formatted(String.join("', '", names)),
        row -> row.getLong(2));
  }

  @Override
  public int spareConnections(Database database) {
    long connected = status(database, "Threads_connected").stream().findFirst().orElse(0L);
    return database.queryOne(
        "SELECT @@max_connections, @@max_user_connections, COUNT(*) FROM"
            + " information_schema.processlist WHERE "
            + OWN_ACCOUNT,
        row -> {
          long own = row.getLong(2) > 0 ? row.getLong(2) - row.getLong(3) : Integer.MAX_VALUE;
          return (int) Math.min(row.getLong(1) - connected, own);
        });
  }
}
