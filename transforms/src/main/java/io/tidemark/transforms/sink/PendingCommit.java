package io.tidemark.transforms.sink;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.schema.TableSchema;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * All that one commit will do to a target.
 *
 * @param sources the state of every source after the commit, by label
 * @param renamedSources the sources that get a new label, old to new
 * @param reports one for each source that the commit is about
 */
public record PendingCommit(
    TableSchema schema,
    Map<String, SourceState> sources,
    Map<String, String> renamedSources,
    List<TableReport> reports,
    RowChanges rows)
    implements Serializable {
  /**
   * Returns this commit with the files that its rewrites produced, and their sizes in its reports.
   *
   * @param entry the number that the commit is to have
   */
  public PendingCommit withRewritten(List<List<DataFile>> rewritten, long entry) {
    if (rewritten.size() != rows.rewrites().size()) {
      throw new TidemarkException(
          "The runner returned only %s of its %s rewritten files."
              .formatted(rewritten.size(), rows.rewrites().size()));
    }
    RowChanges complete = rows.withRewritten(rewritten.stream().flatMap(List::stream).toList());
    List<TableReport> sized = new ArrayList<>();
    for (TableReport report : reports) {
      List<DataFile> files =
          complete.added().stream().filter(file -> file.source().equals(report.source())).toList();
      long all = files.stream().mapToLong(DataFile::bytes).sum();
      long fresh =
          files.stream().filter(file -> file.run() == entry).mapToLong(DataFile::bytes).sum();
      sized.add(report.written(fresh, all - fresh, 0));
    }
    return new PendingCommit(schema, sources, renamedSources, sized, complete);
  }
}
