package io.tidemark.transforms.source.jdbc.mysql;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import io.tidemark.transforms.fault.Background;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.Link;
import io.tidemark.transforms.source.jdbc.TableWatch;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends a run's statements on a table that another session is waiting to lock.
 *
 * <p>An account with only SELECT cannot list waiting sessions. But a new query queues behind them,
 * so a table is wanted if a query that reads nothing from it has to wait.
 */
final class MySqlWatch implements TableWatch {
  private static final Logger LOG = LoggerFactory.getLogger(MySqlWatch.class);
  private static final Failure GAVE_WAY =
      new Failure(
          Failure.Kind.CONTESTED,
          "Another session had locked it or was waiting to, so the run gave way. Copy it when it is"
              + " left alone, or raise --retryCount.");

  private static final Duration LOOK_EVERY = Duration.ofMillis(250);

  /** A range that ends within this time is not worth stopping. */
  private static final Duration GRACE = Duration.ofMillis(750);

  private record Watched(SourceTable table, String probe) {}

  private final String runId;
  private final Link link;
  private final MySqlWitness witness;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(Background.threads("table-watch"));

  /** The key of this and the next two collections is a table's {@link TableWatch#markOf mark}. */
  private final Map<String, Watched> tables = new ConcurrentHashMap<>();

  private final Map<String, Long> wantedSince = new HashMap<>();
  private final Set<String> stopped = ConcurrentHashMap.newKeySet();
  private final Future<?> looks;
  private @Nullable MySqlProbes current;

  /** Connects, and starts to watch. */
  MySqlWatch(Supplier<Database> opener, String runId, Duration stallTimeout) {
    this.runId = runId;
    this.link = new Link(opener);
    this.witness = new MySqlWitness(stallTimeout);
    link.ask(database -> database);
    this.looks =
        timer.scheduleWithFixedDelay(
            this::look, LOOK_EVERY.toMillis(), LOOK_EVERY.toMillis(), TimeUnit.MILLISECONDS);
  }

  @Override
  public void add(SourceTable table, String probe) {
    tables.put(TableWatch.markOf(runId, table), new Watched(table, probe));
  }

  @Override
  public @Nullable Failure gaveWay(SourceTable table) {
    return stopped.contains(TableWatch.markOf(runId, table)) ? GAVE_WAY : null;
  }

  @Override
  public void beforeRange(SourceTable table) {
    ask(probes -> witness.begin(probes, table));
  }

  @Override
  public void afterRange(SourceTable table, Range range) {
    ask(probes -> witness.requireSame(probes, table, range));
  }

  private synchronized void ask(Consumer<MySqlProbes> work) {
    if (!timer.isShutdown()) {
      link.ask(
          database -> {
            MySqlProbes probes =
                (current != null && current.database().equals(database))
                    ? current
                    : new MySqlProbes(database);
            current = probes;
            work.accept(probes);
            return probes;
          });
    }
  }

  private void look() {
    try {
      ask(this::giveWay);
    } catch (RuntimeException e) {
      // The next check connects again. Readers report an error that lasts.
      LOG.warn("Could not check for waiting sessions: {}", Failure.of(e).message());
    }
  }

  private void giveWay(MySqlProbes probes) {
    Database database = probes.database();
    Map<String, List<Long>> readers = readers(database);
    wantedSince.keySet().retainAll(readers.keySet());
    readers.forEach(
        (mark, ids) -> {
          long now = System.nanoTime();
          Watched watched = tables.get(mark);
          if (watched == null || !probes.isLocked(watched.table(), watched.probe())) {
            wantedSince.remove(mark);
          } else if (now - wantedSince.computeIfAbsent(mark, first -> now) >= GRACE.toNanos()) {
            stopped.add(mark);
            ids.forEach(id -> kill(database, id));
          }
        });
  }

  /** Returns the ids of the connections that are reading for this run, by their table's mark. */
  private Map<String, List<Long>> readers(Database database) {
    String query =
        "SELECT CONCAT(SUBSTRING_INDEX(info, '*/ ', 1), '*/ '), id FROM information_schema.processlist WHERE info LIKE '%s%%' AND %s"
            .formatted(TableWatch.markOf(runId), MySqlServerFacts.OWN_ACCOUNT);
    return database.query(query, row -> Map.entry(row.getString(1), row.getLong(2))).stream()
        .collect(groupingBy(Map.Entry::getKey, mapping(Map.Entry::getValue, toList())));
  }

  /** KILL QUERY would not reach a statement that is waiting for its client to take more rows. */
  private static void kill(Database database, long id) {
    try {
      database.execute("KILL CONNECTION " + id);
    } catch (TidemarkException e) {
      if (e.failure().kind() == Failure.Kind.TRANSIENT) {
        throw e;
      }
      LOG.info("Could not end reader {}, which may have ended by itself: {}", id, e.getMessage());
    }
  }

  @Override
  public void close() {
    looks.cancel(false);
    timer.shutdown();
    synchronized (this) {
      link.close();
    }
  }
}
