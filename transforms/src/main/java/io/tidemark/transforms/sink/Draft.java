package io.tidemark.transforms.sink;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.Rewrite;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TableReport;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A change that waits for some files to be rewritten.
 *
 * @param entry the number of the commit that it is to become
 * @param failures why some sources have no part in it, by label
 * @param seconds how long drafting took
 */
public record Draft(
    Change change,
    List<Rewrite> rewrites,
    long entry,
    Map<String, Failure> failures,
    double seconds)
    implements Serializable {

  /** Returns the change once every rewrite has given its file. */
  public Change finish(List<DataFile> rewritten) {
    if (rewritten.size() != rewrites.size()) {
      throw new TidemarkException(
          "The runner returned only %s of its %s rewritten files."
              .formatted(rewritten.size(), rewrites.size()));
    }
    List<DataFile> added = Stream.concat(change.added().stream(), rewritten.stream()).toList();
    List<TableReport> reports =
        change.reports().stream()
            .map(
                report ->
                    report.written(
                        bytes(added, report.source(), true),
                        bytes(added, report.source(), false),
                        seconds))
            .toList();
    return new Change(
        change.runId(),
        change.schema(),
        added,
        change.removed(),
        change.sources(),
        change.renamedSources(),
        change.forgottenSources(),
        reports,
        change.keepsRemoved(),
        change.tables());
  }

  private long bytes(List<DataFile> files, String source, boolean isNew) {
    return files.stream()
        .filter(file -> file.source().equals(source) && (file.run() == entry) == isNew)
        .mapToLong(DataFile::bytes)
        .sum();
  }
}
