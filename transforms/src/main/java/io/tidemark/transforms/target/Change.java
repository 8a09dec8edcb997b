package io.tidemark.transforms.target;

import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.schema.TableSchema;
import java.io.Serializable;
import java.util.List;
import java.util.Map;

/**
 * What one commit does to a target.
 *
 * @param added files in the run's staging folder
 * @param removed paths of stored files
 * @param sources the new state of the sources that were read; others keep theirs
 * @param keepsRemoved whether removed files stay in the trash for a day
 */
public record Change(
    String runId,
    TableSchema schema,
    List<DataFile> added,
    List<String> removed,
    Map<String, SourceState> sources,
    List<TableReport> reports,
    boolean keepsRemoved)
    implements Serializable {}
