package io.tidemark.transforms.sink.directory;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.engine.FileQueries;
import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.sink.TargetReader;
import io.tidemark.transforms.sink.TargetState;
import io.tidemark.transforms.store.Stores;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads the files of a table's folder, and those in its trash. */
record DirectoryReader(Target target, Stores stores, ManifestFiles manifests, Trash trash)
    implements TargetReader {

  @Override
  public Visible visibleRows(TargetState state, String source, Drift drift, StagingArea scratch) {
    FileRows intact = state.rowsOf(source, target.location(), drift);
    // A reader sees altered and foreign files too.
    List<String> foreign = state.foreign().stream().map(this::locate).toList();
    FileRows visible =
        state.sources().size() > 1
            ? intact
            : intact.plusReadable(scratch.engine(), foreign, source);
    return new Visible(visible, intact.files().size());
  }

  private String locate(String path) {
    return target.location() + "/" + path;
  }

  @Override
  public Earlier earlier(long entry) {
    Manifest manifest = manifests.read(entry);
    if (manifest == null && entry > 0) {
      throw new TidemarkException(
          "Run %s is no longer in the log, so nothing was undone.".formatted(entry));
    } else if (manifest == null || manifest.isReset()) {
      return new Earlier(TargetState.empty(entry), Map.of());
    }
    Map<String, String> byName = new HashMap<>(trash.locations());
    for (String path : trash.store().sizesBelow(target.name()).keySet()) {
      byName.put(DataFile.nameOf(path), locate(path));
    }
    List<DataFile> files = manifest.files();
    // A table always has a file, so an entry with none is an old one whose list the last release
    // removed.
    if (files.isEmpty() || !files.stream().map(DataFile::name).allMatch(byName::containsKey)) {
      throw new TidemarkException(
          "Some files of run %s are no longer in the trash, so nothing was undone. A replaced file stays there until the next commit, or for a day if its rows exist nowhere else."
              .formatted(entry));
    }
    Map<String, String> byPath = new HashMap<>();
    files.forEach(file -> byPath.put(file.path(), requireNonNull(byName.get(file.name()))));
    return new Earlier(
        new TargetState(
            entry,
            true,
            manifest.schema(),
            files,
            manifest.sources(),
            List.of(),
            List.of(),
            /* edited= */ false),
        byPath);
  }

  @Override
  public TableQueries queries() {
    TargetState state = target.state().requireIntact(target.location());
    return FileQueries.of(
        stores, state.locationsIn(target.location()), requireNonNull(state.schema()).columns());
  }
}
