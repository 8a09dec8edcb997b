package io.tidemark.transforms.source.postgres;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.incremental.Snapshot;
import io.tidemark.transforms.source.jdbc.Database;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.PGConnection;

/**
 * What a server says of itself.
 *
 * @param lockTableSize how many locks all of its sessions together are sure to get
 * @param spareConnections how many more connections a run may open
 * @param databaseId names the cluster and the database
 * @param timeline changes at a failover and at a recovery to a point in time
 * @param started when it last started or recovered from a crash, in microseconds
 */
record Server(
    boolean isStandby,
    long lockTableSize,
    int spareConnections,
    String databaseId,
    String timeline,
    String started) {
  /** A crash of one backend does not restart the postmaster, but it does reset the statistics. */
  private static final String FACTS =
      """
      WITH sessions AS (SELECT usename, datname FROM pg_stat_activity WHERE usename IS NOT NULL AND datname IS NOT NULL)
      SELECT pg_is_in_recovery(),
        current_setting('max_locks_per_transaction')::int8 * (current_setting('max_connections')::int + current_setting('max_prepared_transactions')::int),
        least(
          (SELECT nullif(rolconnlimit, -1) - (SELECT count(*) FROM sessions WHERE usename = rolname) FROM pg_roles WHERE rolname = session_user),
          nullif(datconnlimit, -1) - (SELECT count(*) FROM sessions WHERE datname = current_database()),
          (current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int - (SELECT count(*) FROM sessions)) / 2),
        oid, floor(extract(epoch FROM greatest(pg_postmaster_start_time(), (SELECT stats_reset FROM pg_stat_archiver))) * 1000)::int8 * 1000, pg_backend_pid()
      FROM pg_database WHERE datname = current_database()\
      """;

  private static final String UNKNOWN_CLUSTER = "started ";

  private static final String WAL_TIMELINE =
      "SELECT ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::int";
  private static final String CHECKPOINT_TIMELINE =
      "SELECT greatest(timeline_id, min_recovery_end_timeline) FROM pg_control_checkpoint(),"
          + " pg_control_recovery()";
  private static final Pattern OTHER_PRODUCT =
      Pattern.compile("CockroachDB|Redshift|Greenplum|Cloudberry|-YB-");

  /**
   * Refuses a database that speaks PostgreSQL's protocol, but whose snapshots and transaction ids
   * are its own.
   */
  static void requireRealPostgres(Database database) {
    Matcher product = OTHER_PRODUCT.matcher(database.queryText("SELECT version()"));
    if (product.find()) {
      throw new TidemarkException(
          "The server is %s, which does not store rows as PostgreSQL does. Read it with --dialect=generic."
              .formatted(product.group().replace("-YB-", "YugabyteDB")));
    }
  }

  /**
   * Asks the server. Hosted servers refuse some of the questions, and then the time of the start
   * has to tell one cluster from another.
   */
  static Server of(PostgresConnection connection) {
    Database database = connection.database();
    int ownBackend = database.with(open -> open.unwrap(PGConnection.class).getBackendPID());
    Server known = database.queryOne(FACTS, row -> read(row, ownBackend));
    String cluster =
        ifOffered(connection, "SELECT system_identifier FROM pg_control_system()")
            .orElse(UNKNOWN_CLUSTER + known.started);
    // After a promotion the checkpoint's timeline lags, but a standby has no other.
    String timeline =
        (known.isStandby ? Optional.<String>empty() : ifOffered(connection, WAL_TIMELINE))
            .or(() -> ifOffered(connection, CHECKPOINT_TIMELINE))
            .orElse("unknown");
    String id = cluster + "/" + known.databaseId;
    return new Server(
        known.isStandby, known.lockTableSize, known.spareConnections, id, timeline, known.started);
  }

  private static Server read(ResultSet row, int ownBackend) throws SQLException {
    // Behind a pooler, the sessions that the server counts are there to be used.
    boolean pooled = row.getInt(6) != ownBackend;
    int spare = pooled ? Integer.MAX_VALUE : row.getInt(3);
    return new Server(
        row.getBoolean(1), row.getLong(2), spare, row.getString(4), "", row.getString(5));
  }

  private static Optional<String> ifOffered(PostgresConnection connection, String query) {
    return Database.unlessRefused(
        "run " + query, () -> connection.locking(() -> connection.database().queryText(query)));
  }

  /** See {@link Snapshot#history}. */
  String history() {
    return databaseId + "/" + timeline;
  }

  /**
   * A cluster that does not give its identifier can be told from another only by its database's id.
   */
  boolean mayBeDatabaseOf(String history) {
    List<String> own = List.of(databaseId.split("/", -1));
    List<String> other = List.of(history.split("/", -1));
    return other.size() > 1
        && own.get(1).equals(other.get(1))
        && (own.get(0).equals(other.get(0))
            || databaseId.startsWith(UNKNOWN_CLUSTER)
            || history.startsWith(UNKNOWN_CLUSTER));
  }
}
