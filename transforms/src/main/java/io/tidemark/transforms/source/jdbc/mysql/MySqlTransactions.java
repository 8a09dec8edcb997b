package io.tidemark.transforms.source.jdbc.mysql;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.incremental.OpenTransactions;
import io.tidemark.transforms.source.jdbc.Database;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lists the connections that may still commit a row whose last-updated value is already set. It
 * lists connections rather than transactions, because a statement sets that value before its
 * transaction is listed.
 */
final class MySqlTransactions {
  private static final Logger LOG = LoggerFactory.getLogger(MySqlTransactions.class);

  /** The server's list is a cache, which it refreshes only when nobody has read it for 100 ms. */
  private static final Duration CACHE_TIME = Duration.ofMillis(120);

  private static final int TRIES = 20;
  private static final int NEEDS_PRIVILEGE = 1227;

  private record Listed(String connection, String transaction, String query) {}

  private MySqlTransactions() {}

  /** Returns null without the PROCESS privilege, and where rows arrive from another server. */
  static @Nullable OpenTransactions open(Database database) {
    try {
      if (database.queryBoolean(
          "SELECT @@read_only NOT IN ('0', 'OFF') OR @@innodb_read_only OR EXISTS (SELECT 1 FROM"
              + " information_schema.processlist WHERE user = 'system user' AND command <>"
              + " 'Daemon')")) {
        return null;
      }
      // In this order, a statement that becomes a transaction shows in one list or both.
      Set<String> running =
          new HashSet<>(
              database.queryTexts(
                  "SELECT id FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND"
                      + " command IN ('Query', 'Execute', 'Bulk_execute')"));
      Set<String> prepared = new HashSet<>();
      for (Listed other : transactions(database)) {
        // A prepared XA transaction whose client has gone has no connection.
        if (other.connection().equals("0")) {
          prepared.add(other.transaction());
        } else {
          running.add(other.connection());
        }
      }
      return new OpenTransactions(running, prepared);
    } catch (TidemarkException e) {
      if (MySqlErrors.codeOf(e) == NEEDS_PRIVILEGE) {
        LOG.info("Open transactions cannot be listed without the PROCESS privilege");
        return null;
      }
      throw e;
    }
  }

  /** A list that shows the very query that reads it is fresh. */
  private static List<Listed> transactions(Database database) {
    for (int tries = 0; tries < TRIES; tries++) {
      String mark = UUID.randomUUID().toString();
      database.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
      List<Listed> all =
          database.query(
              "SELECT '%s', trx_mysql_thread_id, trx_id, trx_query FROM information_schema.innodb_trx"
                  .formatted(mark),
              row ->
                  new Listed(row.getString(2), row.getString(3), String.valueOf(row.getString(4))));
      database.execute("ROLLBACK");
      if (all.stream().anyMatch(each -> each.query().contains(mark))) {
        return all.stream().filter(each -> !each.query().contains(mark)).toList();
      }
      Retry.pause(CACHE_TIME.plusMillis(ThreadLocalRandom.current().nextLong(10L * tries + 1)));
    }
    throw new TidemarkException(
        new Failure(
            Failure.Kind.TRANSIENT,
            "Another client reads information_schema.innodb_trx so often that the server never"
                + " refreshes it."));
  }
}
