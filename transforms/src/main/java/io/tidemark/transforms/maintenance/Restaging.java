package io.tidemark.transforms.maintenance;

import io.tidemark.transforms.engine.DuckDb;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.DroppedRows;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.sink.CommitStateUnknownException;
import io.tidemark.transforms.sink.PendingCommit;
import io.tidemark.transforms.sink.Transaction;
import io.tidemark.transforms.store.Stores;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import org.slf4j.LoggerFactory;

/** What the commands that commit stored rows again have in common. */
final class Restaging {
  private Restaging() {}

  /**
   * Stages the files of a commit, makes the commit if it is needed, and returns its reports. Clears
   * the staging folder after a failure that has stored nothing.
   */
  static List<TableReport> commit(
      Transaction transaction,
      Stores stores,
      Function<StagingArea, PendingCommit> stage,
      Predicate<PendingCommit> isNeeded) {
    try (SqlEngine engine = new DuckDb(stores)) {
      PendingCommit commit = stage.apply(transaction.stagingArea(engine));
      if (isNeeded.test(commit)) {
        transaction.commit(commit);
      }
      return commit.reports();
    } catch (CommitStateUnknownException e) {
      throw e;
    } catch (TidemarkException e) {
      // A conflict, or a failure to clear up, is reported in its place.
      LoggerFactory.getLogger(Restaging.class).info("The commit failed: {}", e.getMessage());
      transaction.abandon();
      throw transaction.conflict().map(TidemarkException::new).orElse(e);
    }
  }

  /**
   * Stages the rows that have not been dropped, as files with new names. Only files that change are
   * rewritten.
   */
  static List<DataFile> copies(
      FileRows rows, DroppedRows dropped, List<String> key, Stores stores, StagingArea staging) {
    List<DataFile> staged = new ArrayList<>();
    for (FileRows one : rows.each()) {
      DataFile file = one.files().get(0);
      if (dropped.count(file) > 0 || one.drifts() || !file.deletes().isEmpty()) {
        dropped
            .rewrite(one, staging, key)
            .ifPresent(rewrite -> staged.addAll(rewrite.run(staging)));
      } else if (file.rows() > 0) {
        DataFile copy =
            DataFile.named(file.source(), file.run(), staged.size())
                .holding(file.rows(), file.bytes(), file.keys());
        staging.store().copyIn(stores.at(one.locations().get(0)), "", staging.path(copy));
        staged.add(copy);
      }
    }
    return staged;
  }
}
