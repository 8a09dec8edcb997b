package io.tidemark.transforms.sink;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.schema.TableSchema;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A target as its last commit left it.
 *
 * @param entry the number of that commit, or 0 if there is none
 * @param schema null if nothing is stored
 * @param published false until the commit's files are in place. Till then no file counts as lost or
 *     foreign
 * @param sources by label
 * @param losses what was committed, and is gone or altered
 * @param edited whether another engine has changed its rows
 * @param foreign files that a reader would see but that no commit put there
 */
public record TargetState(
    long entry,
    boolean published,
    @Nullable TableSchema schema,
    List<DataFile> files,
    Map<String, SourceState> sources,
    List<Loss> losses,
    List<String> foreign,
    boolean edited) {
  /** Something that held rows of a source: the path of a file, or words for a table or a column. */
  public record Loss(String source, String name) {}

  /** Returns the state of a target that stores nothing. */
  public static TargetState empty(long entry) {
    return new TargetState(entry, true, null, List.of(), Map.of(), List.of(), List.of(), false);
  }

  /** Returns this state with new labels for some sources, given old to new. */
  public TargetState renaming(Map<String, String> labels) {
    if (labels.isEmpty()) {
      return this;
    }
    Map<String, SourceState> renamed = new TreeMap<>();
    sources.forEach(
        (label, state) ->
            renamed.put(
                labels.getOrDefault(label, label),
                labels.containsKey(label) ? state.renamedFrom(label) : state));
    List<Loss> renamedLosses =
        losses.stream()
            .map(loss -> new Loss(labels.getOrDefault(loss.source, loss.source), loss.name))
            .toList();
    return new TargetState(
        entry, published, schema, renaming(files, labels), renamed, renamedLosses, foreign, edited);
  }

  public static List<DataFile> renaming(List<DataFile> files, Map<String, String> labels) {
    return files.stream()
        .map(file -> file.withSource(labels.getOrDefault(file.source(), file.source())))
        .toList();
  }

  /** Returns the rows of one source that are in place, in the schema that they are to have. */
  public FileRows rowsOf(String source, String location, Drift drift) {
    Set<DataFile> gone = Set.copyOf(lostFiles(source));
    List<DataFile> inPlace =
        files.stream()
            .filter(file -> file.source().equals(source) && !gone.contains(file))
            .toList();
    List<String> locations = inPlace.stream().map(file -> location + "/" + file.path()).toList();
    return new FileRows(inPlace, locations, requireNonNullElse(schema, drift.schema()), drift);
  }

  /** Returns the committed files of one source that are gone or altered. */
  public List<DataFile> lostFiles(String source) {
    Set<String> gone = losses.stream().map(Loss::name).collect(Collectors.toSet());
    return files.stream()
        .filter(file -> file.source().equals(source) && gone.contains(file.path()))
        .toList();
  }

  /** Returns where each file lies, given the folder of the table. */
  public List<String> locationsIn(String folder) {
    return files.stream().map(file -> folder + "/" + file.path()).toList();
  }

  /** Whether the target needs no commit to be intact and to have a schema. */
  public boolean isSettledFor(Drift drift) {
    return drift.schema().equals(schema) && drift.renamedSources().isEmpty() && losses.isEmpty();
  }

  public void requirePublished(String location) {
    if (!published) {
      throw new TidemarkException(
          "The last commit to %s is under way, or was interrupted. The next extract or compact finishes it."
              .formatted(location));
    }
  }

  /** Returns this state, or fails if the files differ from what was committed. */
  public TargetState requireIntact(String location) {
    requirePublished(location);
    if (!problems().isEmpty()) {
      throw new TidemarkException(
          "%s differs from its last commit (%s). Restore or move that file first."
              .formatted(location, problems().get(0)));
    }
    return this;
  }

  /** Describes each way in which the files differ from what was committed. */
  public List<String> problems() {
    if (!published) {
      return List.of(
          "the last commit is under way, or was interrupted; the next extract or compact finishes"
              + " it");
    }
    return Stream.concat(
            losses.stream().map(loss -> "missing or altered: " + loss.name),
            foreign.stream().map(path -> "not written by Tidemark: " + path))
        .toList();
  }
}
