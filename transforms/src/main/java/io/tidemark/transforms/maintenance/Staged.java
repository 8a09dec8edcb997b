package io.tidemark.transforms.maintenance;

import io.tidemark.transforms.engine.DuckDb;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.DroppedRows;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.store.Stores;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Runs work that stages files and commits them, and clears the staging if it fails. */
final class Staged {
  private Staged() {}

  static <T> T on(
      Output output, Target target, long expected, String runId, Function<StagingArea, T> work) {
    try (SqlEngine engine = new DuckDb(output.stores())) {
      return work.apply(new StagingArea(output.store(), target.staging(expected, runId), engine));
    } catch (TidemarkException e) {
      target.discard(expected, runId);
      throw target.conflict(expected, runId).map(TidemarkException::new).orElse(e);
    }
  }

  /**
   * Stages the rows that have not been dropped, as files with new names. Only files that change are
   * rewritten.
   */
  static List<DataFile> copies(
      FileRows rows, DroppedRows dropped, List<String> key, Stores stores, StagingArea staging) {
    List<DataFile> staged = new ArrayList<>();
    for (FileRows one : rows.each().toList()) {
      DataFile file = one.files().get(0);
      if (dropped.count(file) > 0 || one.drifts()) {
        dropped
            .rewrite(one, staging, key)
            .map(rewrite -> rewrite.run(staging))
            .ifPresent(staged::add);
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
