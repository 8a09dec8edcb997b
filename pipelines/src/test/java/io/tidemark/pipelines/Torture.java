package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/** The torture test's loop: it strikes one run after another, and judges what each has done. */
final class Torture implements AutoCloseable {
  private static final int FAULTS_BETWEEN_AUDITS = 20;

  /** Of the runs that one kind of fault strikes, so many in a row may lose the contested table. */
  private static final int LONGEST_STREAK = 8;

  final TortureCopies copies;

  private final TortureSource source;
  private final Random random;
  private final SmallDisk disk;
  private final TortureRuns runs;
  private final boolean weakened;
  private final Map<TortureFault, Integer> struck = new EnumMap<>(TortureFault.class);
  private final Map<TortureFault, Integer> streaks = new EnumMap<>(TortureFault.class);
  private final List<String> sinceAudit = new ArrayList<>();
  private final long started = System.nanoTime();
  private int faults;
  private int committedRuns;
  private int resumedTables;
  private int tablesReadLater;
  private int contestedTablesLost;

  /** Every run gets the options in {@code weakening}, which give up a promise. */
  Torture(TortureSource source, Path temp, long seed, String... weakening) throws Exception {
    this.source = source;
    this.random = new Random(seed);
    this.disk = new SmallDisk(temp.resolve("lake"));
    this.copies = new TortureCopies(source, disk.folder);
    this.runs = new TortureRuns(source, copies, temp, List.of(weakening));
    this.weakened = weakening.length > 0;
  }

  /** Returns one round of those faults that can happen here. */
  List<TortureFault> round(Set<TortureFault> kinds) {
    return kinds.stream()
        .filter(
            fault ->
                switch (fault) {
                  case FULL_DISK -> disk.canFill;
                  case BIGQUERY_FAULT -> copies.areInBigQuery();
                  case PARTITION_MAINTENANCE -> source instanceof PostgresTortureSource;
                  default -> true;
                })
        .flatMap(fault -> Collections.nCopies(fault.perRound, fault).stream())
        .toList();
  }

  /** Repeats the round, each time in another order, until so many faults have struck. */
  void run(List<TortureFault> round, int total) throws Exception {
    try {
      audit();
      List<TortureFault> order = new ArrayList<>(round);
      while (faults < total) {
        if (faults % order.size() == 0) {
          Collections.shuffle(order, random);
        }
        inflict(order.get(faults % order.size()));
        if (faults % 100 == 0 && faults < total) {
          System.out.println(summary());
        }
      }
      audit();
    } catch (AssertionError e) {
      throw new AssertionError(
          "After %s faults, the last being %s: %s".formatted(faults, sinceAudit, e.getMessage()),
          e);
    }
  }

  private void inflict(TortureFault fault) throws Exception {
    // After a restart, runs compare every row, which would mend a wrong copy before it was seen.
    if (fault.restartsServer() || sinceAudit.size() >= FAULTS_BETWEEN_AUDITS) {
      audit();
    }
    TortureStrike strike;
    do {
      strike = new TortureStrike(fault, runs, source, disk, random);
      sinceAudit.add(strike.toString());
      Result result = strike.carryOut();
      source.harm.check();
      copies.checkEachTable(strike.mode, result != null && result.exitCode() == 0);
      if (result != null) {
        judge(strike, result);
      }
    } while (!strike.wasInTime());
    struck.merge(fault, 1, Integer::sum);
    faults++;
  }

  private void judge(TortureStrike strike, Result result) throws Exception {
    TortureFault fault = strike.fault;
    if (result.exitCode() == 0) {
      checkSnapshot(strike, result);
      committedRuns++;
      streaks.remove(fault);
      for (JsonNode table : result.report().get("tables")) {
        resumedTables += table.get("rowsResumed").asLong() > 0 ? 1 : 0;
      }
    } else if (fault == TortureFault.SECOND_RUN) {
      assertThat(failedTables(result))
          .as(result.err())
          .isNotEmpty()
          .allMatch(table -> table.get("message").asText().contains("Another run"));
    } else if (!fault.breaksOutput()) {
      // Only with a snapshot is an altered table sure to be read again.
      assertThat(fault.keepsContesting() || (fault.contestsTable() && !source.hasSnapshots()))
          .withFailMessage("The run should have committed:%n%s", result.err())
          .isTrue();
      assertThat(failedTables(result))
          .as("failed tables of%n%s", result.err())
          .extracting(table -> table.get("target").asText())
          .containsExactly(strike.contested);
      assertThat(result.err()).containsPattern("\\." + strike.contested + "\\b");
      contestedTablesLost++;
      assertThat(streaks.merge(fault, 1, Integer::sum))
          .as("runs in a row that lost a table to %s", fault)
          .isLessThanOrEqualTo(LONGEST_STREAK);
    }
  }

  private static List<JsonNode> failedTables(Result result) {
    assertThat(result.report()).as(result.err()).isNotNull();
    return result.report().path("tables").findParents("status").stream()
        .filter(table -> !table.get("status").asText().equals("committed"))
        .toList();
  }

  /** Only a contested table may be read at a later instant, and the report must say so. */
  private void checkSnapshot(TortureStrike strike, Result result) throws Exception {
    boolean oneSnapshot = result.report().get("oneSnapshot").asBoolean();
    // Two runs at once may each win one of the tables.
    if (oneSnapshot && strike.fault != TortureFault.SECOND_RUN) {
      copies.checkOneInstant(strike.mode);
    }
    if (source.hasSnapshots() && !weakened) {
      List<String> later = new ArrayList<>();
      for (JsonNode table : result.report().get("tables")) {
        if (table.hasNonNull("readLater")) {
          later.add(table.get("target").asText());
        }
      }
      assertThat(later)
          .as("tables read later in%n%s%s", result.err(), result.report())
          .isEqualTo(oneSnapshot ? List.of() : Collections.singletonList(strike.contested));
      tablesReadLater += later.size();
    }
  }

  /** With the writers at rest, one more run must leave every output equal to the source. */
  private void audit() throws Exception {
    source.atRest(
        () -> {
          for (String mode : TortureCopies.MODES) {
            runs.extract(mode).succeeded();
            committedRuns++;
            copies.checkAgainstSource(mode);
          }
        });
    source.harm.check();
    sinceAudit.clear();
  }

  String summary() {
    return "%s faults in %s s %s. %s runs committed; %s tables resumed, %s read later, %s lost to another session. %s transactions written; %s.%s"
        .formatted(
            faults,
            (System.nanoTime() - started) / 1_000_000_000,
            struck,
            committedRuns,
            resumedTables,
            tablesReadLater,
            contestedTablesLost,
            source.transactions(),
            source.harm.summary(),
            disk.canFill ? "" : " No full disk: that takes root on Linux.");
  }

  @Override
  public void close() throws IOException, InterruptedException {
    runs.close();
    disk.close();
  }
}
