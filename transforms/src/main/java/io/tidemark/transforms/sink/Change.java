package io.tidemark.transforms.sink;

import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.schema.TableSchema;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What one commit does to a target.
 *
 * @param added files in the run's staging folder
 * @param removed paths of stored files
 * @param sources the new state of the sources that were read; others keep theirs
 * @param renamedSources the sources that get a new label, old to new
 * @param forgottenSources the labels whose state goes
 * @param keepsRemoved whether removed files stay in the trash for a day, because their rows exist
 *     nowhere else
 * @param tables where the rows wait if the target is not made of files, or null
 */
public record Change(
    String runId,
    TableSchema schema,
    List<DataFile> added,
    List<String> removed,
    Map<String, SourceState> sources,
    Map<String, String> renamedSources,
    Set<String> forgottenSources,
    List<TableReport> reports,
    boolean keepsRemoved,
    @Nullable StagedTables tables)
    implements Serializable {}
