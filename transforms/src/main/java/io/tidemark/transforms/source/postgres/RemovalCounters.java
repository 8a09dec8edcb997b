package io.tidemark.transforms.source.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.schema.Removals;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Database;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The statistics' counts of deleted and updated rows. A delete leaves no other trace, so they are
 * the only evidence that a key which is gone was already gone at the last run.
 */
final class RemovalCounters {
  /** Earlier versions may drop a report, or leave it with an idle session for ever. */
  private static final int FIRST_WITH_RELIABLE_STATISTICS = 15;

  /** An idle session reports its counts within ten seconds. */
  private static final Duration IDLE_REPORT_TIME = Duration.ofSeconds(11);

  /** A busy one does when it is next between transactions. */
  private static final Duration BUSY_REPORT_TIME = Duration.ofSeconds(2);

  private static final Duration POLL = Duration.ofMillis(50);

  private static final String COUNTS =
      """
      SELECT member, concat_ws(' ', member, pg_relation_filenode(member), extract(epoch FROM since)),
        pg_stat_get_tuples_deleted(member) + pg_stat_get_tuples_updated(member)
      FROM unnest('{%s}'::oid[]) member, (SELECT pg_stat_get_db_stat_reset_time(oid) FROM pg_database WHERE datname = current_database()) reset(since)
      WHERE NOT pg_is_in_recovery() AND current_setting('track_counts')::boolean\
      """;

  private final Map<Long, Removals> byMember = new HashMap<>();

  RemovalCounters(PostgresConnection connection, List<String> members) {
    if (connection.version() >= FIRST_WITH_RELIABLE_STATISTICS) {
      String query = COUNTS.formatted(String.join(",", members));
      Database database = connection.database();
      byMember.putAll(
          database.queryById(query, row -> new Removals(row.getString(2), row.getLong(3))));
    }
  }

  /** Returns the sum over a table's members, or null if the server does not count. */
  @Nullable Removals of(SourceTable table) {
    List<Removals> all =
        table.members().stream()
            .map(Long::valueOf)
            .map(byMember::get)
            .filter(Objects::nonNull)
            .toList();
    String epochs = all.stream().map(Removals::epoch).collect(joining(","));
    String epoch = UUID.nameUUIDFromBytes(epochs.getBytes(UTF_8)).toString();
    return all.isEmpty() ? null : new Removals(epoch, all.stream().mapToLong(Removals::rows).sum());
  }

  /**
   * Whether fewer than the given number of rows have surely left a table since an earlier reading.
   * It answers yes only after every session must have reported its counts.
   */
  static boolean proveFewer(
      PostgresConnection connection, SourceTable table, Removals since, long rows) {
    BooleanSupplier fewer =
        () -> {
          Removals now =
              connection.inTransaction(
                  () -> new RemovalCounters(connection, table.members()).of(table));
          return now != null
              && now.epoch().equals(since.epoch())
              && now.rows() >= since.rows()
              && now.rows() - since.rows() < rows;
        };
    if (!holdsFor(IDLE_REPORT_TIME, fewer)) {
      return false;
    }
    Set<String> neverIdle = new HashSet<>(busySessions(connection));
    boolean someStayedBusy =
        holdsFor(
            BUSY_REPORT_TIME,
            () -> {
              neverIdle.retainAll(busySessions(connection));
              return !neverIdle.isEmpty();
            });
    Retry.pause(POLL);
    return !someStayedBusy && fewer.getAsBoolean();
  }

  private static List<String> busySessions(PostgresConnection connection) {
    return connection.database().query(PostgresSession.RUNNING, row -> row.getString("pid"));
  }

  private static boolean holdsFor(Duration time, BooleanSupplier test) {
    for (long end = System.nanoTime() + time.toNanos(); test.getAsBoolean(); Retry.pause(POLL)) {
      if (System.nanoTime() - end > 0) {
        return true;
      }
    }
    return false;
  }
}
