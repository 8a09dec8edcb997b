package io.tidemark.pipelines;

import static io.tidemark.pipelines.TortureSource.TABLES;

import io.tidemark.testkit.Await;
import io.tidemark.testkit.google.BigQueryJobs;
import io.tidemark.testkit.google.GoogleStandIn;
import io.tidemark.testkit.google.Refused;
import io.tidemark.transforms.fault.Retry;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;

/** One run, and the fault that strikes it. */
final class TortureStrike {
  private static final int STALL_SECONDS = 2;

  final TortureFault fault;
  final String mode;

  /** The table that another session wants, or null. */
  final String contested;

  private final TortureRuns runs;
  private final TortureSource source;
  private final SmallDisk disk;
  private final Random random;

  /** Whether the fault waits until the run holds the contested table. */
  private final boolean aimed;

  private TortureRuns.Running run;
  private boolean inTime;

  TortureStrike(
      TortureFault fault, TortureRuns runs, TortureSource source, SmallDisk disk, Random random) {
    this.fault = fault;
    this.runs = runs;
    this.source = source;
    this.disk = disk;
    this.random = random;
    // Only a full read has enough rows to be slowed down.
    this.mode =
        fault == TortureFault.DDL_BEHIND_SLOW_READER
            ? "overwrite"
            : TortureCopies.MODES.get(random.nextInt(TortureCopies.MODES.size()));
    String table =
        fault == TortureFault.PARTITION_MAINTENANCE ? "b" : TABLES.get(random.nextInt(2));
    this.contested = fault.contestsTable() ? table : null;
    this.aimed = fault.contestsTable() && random.nextBoolean();
  }

  /** Whether the run was still at work when the fault began. */
  boolean wasInTime() {
    return inTime;
  }

  /** Returns what the run did, or null if it was killed. */
  Result carryOut() throws Exception {
    List<Path> earlierPlans = runs.copies.plans(mode);
    long started = System.nanoTime();
    boolean packaged = fault.killsRun() || fault == TortureFault.FROZEN_RUN;
    try (TortureRuns.Running running =
        packaged ? runs.startProgram(mode, options()) : runs.start(mode, options())) {
      run = running;
      if (aimed) {
        // Pass over the locks that planning takes, if enough rows are read to aim at.
        if (mode.equals("overwrite") && random.nextInt(4) > 0) {
          awaitPlan(earlierPlans);
        }
        try (Connection connection = source.connect()) {
          Await.until(() -> run.isDone() || source.isLockedByARun(connection, contested));
        }
      } else if (packaged) {
        // Striking Java while it starts would prove nothing. The rest takes about as long again.
        awaitPlan(earlierPlans);
        pauseUpTo((System.nanoTime() - started) / 1e6 * (mode.equals("overwrite") ? 0.8 : 1.4));
      } else if (fault != TortureFault.PARTITION_MAINTENANCE || random.nextBoolean()) {
        // Otherwise maintenance starts at once, so that the run finds one partition locked.
        pauseUpTo(runs.typicalMillis(mode));
      }
      inTime = !run.isDone() && inflict();
      return inTime && fault.killsRun() ? null : run.result();
    } finally {
      repair();
    }
  }

  private List<String> options() {
    List<String> options = new ArrayList<>();
    // On a busy machine a server takes many seconds to come back.
    options.add("--retryCount=" + (fault.restartsServer() ? 200 : 8));
    // A run that waited this long for a lock would outlast deadlock_timeout.
    options.add(
        "--retryInterval=" + (fault == TortureFault.PARTITION_MAINTENANCE ? "2s" : "250ms"));
    if (fault.silencesRun()) {
      options.add("--stallTimeout=" + STALL_SECONDS + "s");
    }
    if (aimed && !fault.silencesRun()) {
      // At full speed a reader holds its lock for a millisecond. But a throttle also makes the
      // server wait longer for a silent run.
      options.add("--maxBytesPerSecond=60kB");
    } else if (fault == TortureFault.DDL_BEHIND_SLOW_READER) {
      // A range then takes eight seconds or more, so DDL is in time only if the run gives way.
      options.add("--maxBytesPerSecond=1kB");
    }
    return options;
  }

  private void awaitPlan(List<Path> earlier) throws Exception {
    Await.until(() -> run.isDone() || !earlier.containsAll(runs.copies.plans(mode)));
  }

  private void pauseUpTo(double millis) {
    Retry.pause(Duration.ofMillis((long) (random.nextDouble() * millis)));
  }

  /** Returns false if it found nothing to strike. */
  private boolean inflict() throws Exception {
    switch (fault) {
      case KILL -> run.program().kill();
      case TERMINATED_SESSIONS -> {
        return source.terminateSomeSessions();
      }
      case SERVER_CRASH -> source.crash();
      case RESTORE -> source.restore();
      case STALLED_NETWORK -> {
        return stall();
      }
      case FROZEN_RUN -> {
        return freeze();
      }
      case FULL_DISK -> disk.fill(random.nextInt(4) * 8192L);
      case DDL -> source.alter(contested);
      case DDL_BEHIND_SLOW_READER -> {
        for (String table : TABLES) {
          source.alter(table);
        }
        run.program().kill();
      }
      case REWRITE -> source.rewrite(contested);
      case REPEATED_TRUNCATE -> {
        // One in six goes on for as long as the run does.
        int times = random.nextInt(6) == 0 ? 100 : 2 + random.nextInt(3);
        for (int i = 0; i < times && (i < 2 || !run.isDone()); i++) {
          source.truncate(contested);
          pauseUpTo(250);
        }
      }
      case PARTITION_MAINTENANCE -> ((PostgresTortureSource) source).maintainPartitions();
      case SECOND_RUN -> {
        if (random.nextInt(4) == 0 && !runs.copies.areInBigQuery()) {
          runs.compact(mode);
        } else {
          runs.extract(mode);
        }
      }
      case BIGQUERY_FAULT -> troubleBigQuery();
    }
    return true;
  }

  /** Stalls one connection or all open ones until the run ends, or the whole network for a time. */
  private boolean stall() throws Exception {
    int way = random.nextInt(3);
    boolean stalled =
        switch (way) {
          case 0 -> runs.network.stallOne(random);
          case 1 -> runs.network.stallOpen() > 0;
          default -> runs.network.stallAll() > 0;
        };
    source.harm.whileRunIsSilent(() -> source.alter(contested));
    if (way == 2) {
      pauseUpTo(STALL_SECONDS * 1500);
      runs.network.resume();
    }
    return stalled;
  }

  private boolean freeze() throws Exception {
    if (!run.program().freeze()) {
      return false;
    }
    source.harm.whileRunIsSilent(() -> source.alter(contested));
    // Sometimes long enough for the server to drop the connections.
    pauseUpTo(STALL_SECONDS * 1500);
    run.program().thaw();
    return true;
  }

  /** Refuses or loses some of the next requests, and fails some of the next jobs. */
  private void troubleBigQuery() throws IOException {
    Random dice = new Random(random.nextLong());
    AtomicInteger left = new AtomicInteger(12);
    GoogleStandIn google = GoogleStandIn.shared();
    google.faults =
        request -> {
          int roll = left.getAndDecrement() > 0 ? dice.nextInt(4) : -1;
          if (roll == 0) {
            throw new Refused(503, "backendError", "Service unavailable");
          }
          return roll == 1;
        };
    google.bigQuery.jobs.faults =
        job -> {
          if (left.get() > 0) {
            throw new Refused(
                400,
                dice.nextBoolean() ? "jobBackendError" : "resourcesExceeded",
                "The job failed");
          }
        };
  }

  private void repair() throws Exception {
    runs.network.resume();
    if (fault == TortureFault.FULL_DISK) {
      disk.makeRoom();
    } else if (fault == TortureFault.BIGQUERY_FAULT) {
      GoogleStandIn.shared().faults = GoogleStandIn.Faults.NONE;
      GoogleStandIn.shared().bigQuery.jobs.faults = BigQueryJobs.Faults.NONE;
    }
  }

  @Override
  public String toString() {
    return fault + (contested == null ? "" : " on " + contested) + " during " + mode;
  }
}
