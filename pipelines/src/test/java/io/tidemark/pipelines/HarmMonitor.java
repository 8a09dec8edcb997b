package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.transforms.fault.Retry;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Collects what runs do to the source's other sessions: transactions that fail, and transactions
 * that wait too long for a run's locks.
 *
 * <p>A wait is the number of samples in which the server named a run as the blocker, times the
 * interval. A busy machine takes fewer samples, so it cannot make a wait look longer than it was.
 */
final class HarmMonitor implements Runnable {
  private static final Duration INTERVAL = Duration.ofMillis(50);
  private static final Duration LIMIT = Duration.ofSeconds(2);
  private static final Duration LIMIT_IF_SILENT = Duration.ofMinutes(1);

  /** A transaction of the test, and a session of a run that blocks it. */
  record Wait(String transaction, String blocker, String statement, String blockerState) {}

  /** The server's view of its sessions. */
  interface Sessions {
    Connection connect() throws SQLException;

    List<Wait> waitsForRuns(Connection connection) throws SQLException;

    void terminate(String session) throws SQLException;
  }

  private final Sessions sessions;
  private final List<String> harms = new CopyOnWriteArrayList<>();
  private final Map<String, Duration> waits = new HashMap<>();

  /** Grows at the start and at the end of each outage, so it is odd during one. */
  private final AtomicInteger epoch = new AtomicInteger();

  private Duration longest = Duration.ZERO;
  private Duration longestIfSilent = Duration.ZERO;
  private volatile boolean silent;
  private volatile boolean stopped;

  HarmMonitor(Sessions sessions) {
    this.sessions = sessions;
  }

  @Override
  public void run() {
    keepConnected(
        "The monitor",
        connection -> {
          sample(connection);
          Retry.pause(INTERVAL);
        });
  }

  /** What a client of the source does over and over. */
  interface Step {
    void run(Connection connection) throws SQLException;
  }

  /** Repeats a step until the monitor stops. Any failure outside an outage counts as harm. */
  void keepConnected(String client, Step step) {
    while (!stopped) {
      int connectedIn = epoch.get();
      try (Connection connection = sessions.connect()) {
        while (!stopped) {
          step.run(connection);
        }
      } catch (SQLException | RuntimeException e) {
        if (connectedIn % 2 == 0 && connectedIn == epoch.get()) {
          failed(client, e);
        }
        Retry.pause(Duration.ofMillis(100));
      }
    }
  }

  private void sample(Connection connection) throws SQLException {
    Map<String, Wait> blocked = new HashMap<>();
    sessions.waitsForRuns(connection).forEach(wait -> blocked.put(wait.transaction(), wait));
    for (Wait wait : blocked.values()) {
      Duration limit = silent ? LIMIT_IF_SILENT : LIMIT;
      if (extend(wait).compareTo(limit) > 0) {
        harms.add(
            "%s waited over %s s for a run (%s)"
                .formatted(wait.statement(), limit.toSeconds(), wait.blockerState()));
        // Or else the test might wait for ever too.
        sessions.terminate(wait.blocker());
      }
    }
  }

  private synchronized Duration extend(Wait wait) {
    Duration waited = waits.merge(wait.transaction(), INTERVAL, Duration::plus);
    if (silent && waited.compareTo(longestIfSilent) > 0) {
      longestIfSilent = waited;
    } else if (!silent && waited.compareTo(longest) > 0) {
      longest = waited;
    }
    return waited;
  }

  void failed(String client, Exception cause) {
    harms.add(client + " failed: " + cause);
  }

  /** Excuses the connections that the test itself breaks by stopping the server. */
  void duringOutage(DatabaseTest.Action action) throws Exception {
    epoch.incrementAndGet();
    action.run();
    epoch.incrementAndGet();
  }

  /** Allows the longer wait, for a run that is frozen or whose network has stalled. */
  void whileRunIsSilent(DatabaseTest.Action action) throws Exception {
    silent = true;
    try {
      action.run();
    } finally {
      silent = false;
    }
  }

  void check() {
    assertThat(harms).as("harm to other sessions").isEmpty();
  }

  synchronized String summary() {
    return "%s waited for a run, at most %s ms, or %s ms for a frozen or stalled one"
        .formatted(waits.size(), longest.toMillis(), longestIfSilent.toMillis());
  }

  void stop() {
    stopped = true;
  }
}
