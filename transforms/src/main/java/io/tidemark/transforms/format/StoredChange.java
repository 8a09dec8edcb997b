package io.tidemark.transforms.format;

import io.tidemark.transforms.incremental.ChangeState;
import io.tidemark.transforms.incremental.OpenTransactions;
import io.tidemark.transforms.incremental.SourceFingerprint;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.Cursor;
import io.tidemark.transforms.schema.Removals;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A {@link ChangeState} as it is stored. Two fields keep their older names: {@code basis} is the
 * fingerprint, and {@code stamp} is the cursor.
 */
record StoredChange(
    StoredFingerprint basis,
    @Nullable String watermark,
    @Nullable String settled,
    @Nullable StoredCandidate candidate,
    @Nullable StoredGuard guard,
    @Nullable String notBefore,
    @Nullable Long comparedAt) {

  static StoredChange of(ChangeState state) {
    return new StoredChange(
        StoredFingerprint.of(state.fingerprint()),
        state.watermark(),
        state.settled(),
        state.candidate() == null ? null : StoredCandidate.of(state.candidate()),
        state.guard() == null ? null : StoredGuard.of(state.guard()),
        state.notBefore(),
        state.comparedAt());
  }

  ChangeState toState() {
    return new ChangeState(
        basis.toFingerprint(),
        watermark,
        settled,
        candidate == null ? null : candidate.toCandidate(),
        guard == null ? null : guard.toGuard(),
        notBefore,
        comparedAt);
  }

  record StoredFingerprint(
      String history,
      @Nullable String serverStart,
      String table,
      List<String> key,
      @Nullable StoredCursor stamp,
      @Nullable String where,
      List<String> columns,
      List<String> facts,
      List<String> members) {
    static StoredFingerprint of(SourceFingerprint source) {
      Cursor cursor = source.cursor();
      return new StoredFingerprint(
          source.history(),
          source.serverStart(),
          source.table(),
          source.key(),
          cursor == null
              ? null
              : new StoredCursor(cursor.column(), cursor.type().toString(), cursor.fine()),
          source.where(),
          source.columns(),
          source.facts(),
          source.members());
    }

    SourceFingerprint toFingerprint() {
      return new SourceFingerprint(
          history,
          serverStart,
          table,
          key,
          stamp == null ? null : new Cursor(stamp.column, ColumnType.parse(stamp.type), stamp.fine),
          where,
          columns,
          facts,
          members);
    }
  }

  record StoredCursor(String column, String type, boolean fine) {}

  record StoredCandidate(String stamp, Transactions waitingFor) {
    static StoredCandidate of(ChangeState.Candidate candidate) {
      return new StoredCandidate(
          candidate.cursor(),
          new Transactions(candidate.waitingFor().running(), candidate.waitingFor().prepared()));
    }

    ChangeState.Candidate toCandidate() {
      return new ChangeState.Candidate(
          stamp, new OpenTransactions(waitingFor.running, waitingFor.prepared));
    }
  }

  record Transactions(Set<String> running, Set<String> prepared) {}

  record StoredGuard(long oldestOpen, long next, long clock, @Nullable StoredRemovals removals) {
    static StoredGuard of(ChangeState.Guard guard) {
      Removals removals = guard.removals();
      return new StoredGuard(
          guard.oldestOpen(),
          guard.next(),
          guard.clock(),
          removals == null ? null : new StoredRemovals(removals.epoch(), removals.rows()));
    }

    ChangeState.Guard toGuard() {
      return new ChangeState.Guard(
          oldestOpen,
          next,
          clock,
          removals == null ? null : new Removals(removals.epoch, removals.rows));
    }
  }

  record StoredRemovals(String epoch, long rows) {}
}
