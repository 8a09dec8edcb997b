package io.tidemark.pipelines;

/** What strikes a run in the torture test. */
enum TortureFault {
  KILL(1),
  TERMINATED_SESSIONS(2),
  SERVER_CRASH(1),
  RESTORE(1),
  STALLED_NETWORK(1),
  FROZEN_RUN(1),
  FULL_DISK(2),
  DDL(2),
  DDL_BEHIND_SLOW_READER(1),
  REWRITE(1),
  REPEATED_TRUNCATE(2),
  PARTITION_MAINTENANCE(2),
  SECOND_RUN(2),
  BIGQUERY_FAULT(2);

  /** How often it strikes in a round. The slow kinds strike once. */
  final int perRound;

  TortureFault(int perRound) {
    this.perRound = perRound;
  }

  boolean killsRun() {
    return this == KILL || this == DDL_BEHIND_SLOW_READER;
  }

  boolean restartsServer() {
    return this == SERVER_CRASH || this == RESTORE;
  }

  boolean silencesRun() {
    return this == STALLED_NETWORK || this == FROZEN_RUN;
  }

  /** Whether another session wants a table to itself. */
  boolean contestsTable() {
    return this == DDL || this == REWRITE || keepsContesting() || silencesRun();
  }

  /** Whether that can go on until a run has used up its retries. */
  boolean keepsContesting() {
    return this == REPEATED_TRUNCATE || this == PARTITION_MAINTENANCE;
  }

  boolean breaksOutput() {
    return this == FULL_DISK || this == BIGQUERY_FAULT;
  }
}
