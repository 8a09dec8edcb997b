package io.tidemark.transforms.sink.directory;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.engine.FileQueries;
import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Termination;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.format.StoredFormat;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.parquet.RowFile;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.CommitConflictException;
import io.tidemark.transforms.sink.FileChanges;
import io.tidemark.transforms.sink.NumberedFolders;
import io.tidemark.transforms.sink.PastRun;
import io.tidemark.transforms.sink.PendingCommit;
import io.tidemark.transforms.sink.SourceState;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.sink.TargetState;
import io.tidemark.transforms.sink.TargetWriter;
import io.tidemark.transforms.store.FolderStore;
import io.tidemark.transforms.store.ObjectStore;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A table's folder, which holds exactly the files of the last entry of its log. */
final class DirectoryTarget implements Target {

  private final Stores stores;
  private final Store store;
  private final String name;
  private final String home;
  private final NumberedFolders stagings;
  private final FailureLog failures;
  private final Trash trash;
  private final TableLog log;

  DirectoryTarget(Stores stores, Store store, String name) {
    this.stores = stores;
    this.store = store;
    this.name = name;
    this.home = DirectoryOutput.TABLES + "/" + name;
    this.stagings = new NumberedFolders(store, home + "/staging");
    this.trash = new Trash(store, home + "/trash");
    this.failures = new FailureLog(store, home + "/failures");
    this.log = new TableLog(store, home + "/log");
  }

  @Override
  public String location() {
    return store.locate(name);
  }

  boolean isStored() {
    Manifest last = log.read(log.last());
    return last != null && !last.isReset();
  }

  @Override
  public TargetState state() {
    while (true) {
      long entry = log.last();
      Manifest manifest = log.read(entry);
      List<DataFile> files = manifest == null ? List.of() : manifest.files();
      List<TargetState.Loss> missing = new ArrayList<>();
      Map<String, Long> present = new TreeMap<>();
      boolean published = manifest == null || !publisher(manifest).isPending();
      if (published) {
        present.putAll(store.sizesBelow(name));
        // Readers pass over the likes of _SUCCESS, and macOS leaves .DS_Store and ._NAME
        // everywhere.
        present
            .keySet()
            .removeIf(
                path ->
                    path.matches(
                        path.endsWith(".parquet") ? "(.*/)?\\._[^/]*" : "(.*/)?[._][^/]*"));
        files.stream()
            .filter(file -> !present.remove(file.path(), file.bytes()))
            .forEachOrdered(file -> missing.add(new TargetState.Loss(file.source(), file.path())));
      }
      // A commit in between would explain a difference.
      if ((missing.isEmpty() && present.isEmpty()) || log.last() == entry) {
        return new TargetState(
            entry,
            published,
            (manifest == null || manifest.isReset()) ? null : manifest.schema(),
            files,
            manifest == null ? Map.of() : manifest.sources(),
            missing,
            List.copyOf(present.keySet()));
      }
    }
  }

  @Override
  public void prepareToWrite() {
    if (store.isLink(name)) {
      throw new TidemarkException(
          "%s is a symbolic link, and a commit must be able to rename files into it. Move that back, or give the table an --output of its own; --output itself may be a link."
              .formatted(location()));
    }
    List.of("", name, home).forEach(store::requireWritable);
    publish(log.read(log.last()));
  }

  @Override
  public String staging(long expected, String runId) {
    return stagings.folder(expected + 1, runId);
  }

  @Override
  public List<String> stagings(long expected) {
    return stagings.where(entry -> entry == expected + 1);
  }

  @Override
  public TargetWriter writer(
      String runId,
      TargetPlan plan,
      TargetState state,
      List<TableSpec> specs,
      StagingArea staging) {
    return new FileChangePlanner(staging, plan, state, location());
  }

  @Override
  public void commit(long expected, String runId, PendingCommit commit) {
    // A commit that is cut short leaves its folder unreadable until the next run.
    Termination.holdOff(() -> commitAndPublish(expected, runId, commit));
  }

  private void commitAndPublish(long expected, String runId, PendingCommit commit) {
    Manifest entry = log.read(expected + 1);
    if (entry == null) {
      Manifest previous = log.read(expected);
      publish(previous);
      Manifest next = nextManifest(previous, expected, runId, commit);
      publisher(next).prepare();
      // This line commits.
      entry = log.append(next);
    }
    if (!entry.runId().equals(runId)) {
      throw new CommitConflictException(name, entry.runId());
    }
    try {
      publish(entry);
      log.thinBefore(entry.entry());
      trash.clear(entry.entry());
    } catch (TidemarkException e) {
      throw new TidemarkException(
          Failure.Kind.PERMANENT,
          "The run is committed, but its files are not in place yet; the next run puts them there. "
              + e.failure().message(),
          e);
    }
  }

  private Manifest nextManifest(
      @Nullable Manifest previous, long expected, String runId, PendingCommit commit) {
    FileChanges change = (FileChanges) commit.rows();
    String staging = staging(expected, runId);
    Map<String, Long> staged = store.sizes(staging);
    for (DataFile file : change.added()) {
      if (!Long.valueOf(file.bytes()).equals(staged.get(file.name()))) {
        throw new TidemarkException(
            "The staged file %s is missing or incomplete. Run again."
                .formatted(store.locate(staging + "/" + file.name())));
      }
    }
    Set<String> removed = Set.copyOf(change.removed());
    List<DataFile> files = new ArrayList<>();
    Map<String, SourceState> sources = commit.sources();
    if (previous != null) {
      TargetState.renaming(previous.files(), commit.renamedSources()).stream()
          .filter(file -> !removed.contains(file.path()))
          .forEachOrdered(files::add);
    }

    List<DataFile> added =
        (files.isEmpty() && change.added().isEmpty() && !sources.isEmpty())
            ? List.of(
                emptyFile(staging, expected, commit.schema(), sources.keySet().iterator().next()))
            : change.added();
    files.addAll(added);
    return new Manifest(
        StoredFormat.VERSION,
        expected + 1,
        runId,
        Instant.now().toString(),
        commit.schema(),
        files,
        sources,
        commit.reports(),
        new Manifest.Publication(
            staging.substring(stagings.root().length() + 1),
            "publish-" + UUID.randomUUID(),
            added.stream().map(DataFile::path).toList(),
            change.removed(),
            change.keepsRemoved()));
  }

  /** Readers need one file to learn the columns of a table that has no rows. */
  private DataFile emptyFile(String staging, long expected, TableSchema schema, String source) {
    DataFile file = DataFile.named(source, expected + 1, 0);
    return file.holding(
        0, RowFile.write(store, staging + "/" + file.name(), schema, rows -> {}), null);
  }

  private Publisher publisher(Manifest manifest) {
    if (!(store instanceof FolderStore folders)) {
      return new CopyingPublisher(
          (ObjectStore) store, name, stagings.root(), home + "/manifest", manifest);
    }
    return manifest.formatVersion() == 1
        ? new FormatOnePublisher(folders, name, stagings.root(), manifest)
        : new FolderPublisher(folders, name, stagings.root(), manifest);
  }

  private void publish(@Nullable Manifest manifest) {
    if (manifest != null) {
      publisher(manifest).publish(trash.folderOf(manifest));
      // Staging for an entry that is taken and published can never commit.
      stagings.clearUpTo(manifest.entry());
    }
  }

  @Override
  public Optional<Failure> conflict(long expected, String runId) {
    return Optional.ofNullable(log.read(expected + 1))
        .map(Manifest::runId)
        .filter(winner -> !winner.equals(runId))
        .map(winner -> new CommitConflictException(name, winner).failure());
  }

  @Override
  public List<TableReport> finishOwnCommit(long expected, String runId) {
    Manifest entry = log.read(expected + 1);
    if (entry == null || !entry.runId().equals(runId)) {
      return List.of();
    }
    publish(entry);
    return entry.tables();
  }

  @Override
  public void discard(long expected, String runId) {
    Manifest entry = log.read(expected + 1);
    if (entry == null || !entry.runId().equals(runId)) {
      store.delete(staging(expected, runId));
    }
  }

  @Override
  public Earlier earlier(long entry) {
    Manifest manifest = log.read(entry);
    if (manifest == null || manifest.isReset()) {
      return new Earlier(TargetState.empty(entry), Map.of());
    }
    Map<String, String> byName = new HashMap<>(trash.locations());
    store
        .sizesBelow(name)
        .keySet()
        .forEach(path -> byName.put(DataFile.nameOf(path), location() + "/" + path));
    // A table always has a file, so an entry with none has lost its list with age.
    if (manifest.files().isEmpty()
        || !manifest.files().stream().map(DataFile::name).allMatch(byName::containsKey)) {
      throw new TidemarkException(
          "Some files of run %s are no longer in the trash, so nothing was undone. A replaced file stays there until the next commit, or for a day if its rows exist nowhere else."
              .formatted(entry));
    }
    return new Earlier(
        new TargetState(
            entry,
            true,
            manifest.schema(),
            manifest.files(),
            manifest.sources(),
            List.of(),
            List.of()),
        manifest.files().stream()
            .collect(
                Collectors.toMap(DataFile::path, file -> requireNonNull(byName.get(file.name())))));
  }

  @Override
  public List<TableReport> reset(String runId) {
    prepareToWrite();
    TargetState state = state();
    List<TableReport> reports =
        state.sources().keySet().stream()
            .map(
                source ->
                    TableReport.of(
                        source,
                        name,
                        TableReport.Status.COMMITTED,
                        "reset: moved to the trash, from which rollback can restore it for a day",
                        0,
                        0,
                        null))
            .toList();
    if (state.schema() != null) {
      commit(
          state.entry(),
          runId,
          new PendingCommit(
              state.schema(),
              Map.of(),
              Map.of(),
              reports,
              FileChanges.of(List.of(), state.files()).keepingRemoved()));
      store.overwrite(DirectoryOutput.RESET + "/" + name, new byte[0]);
    }
    failures.clear();
    return reports.isEmpty()
        ? List.of(
            TableReport.of(
                name, name, TableReport.Status.COMMITTED, "reset: no rows were stored", 0, 0, null))
        : reports;
  }

  @Override
  public void clearExpiredTrash() {
    trash.clear(log.last());
  }

  boolean hasTrash() {
    return !trash.locations().isEmpty();
  }

  @Override
  public void recordFailure(String runId, List<TableReport> failed) {
    failures.add(runId, failed);
  }

  @Override
  public List<PastRun> history(int limit) {
    long last = log.last();
    Stream<PastRun> committed =
        LongStream.iterate(last, entry -> entry > 0, entry -> entry - 1)
            .limit(limit)
            .mapToObj(log::read)
            .filter(Objects::nonNull)
            .takeWhile(entry -> !entry.isReset())
            .map(
                entry ->
                    new PastRun(entry.entry(), entry.runId(), entry.committedAt(), entry.tables()));
    return Stream.concat(committed, failures.notes())
        .sorted(Comparator.comparing((PastRun note) -> Instant.parse(note.at())).reversed())
        .limit(limit)
        .toList();
  }

  @Override
  public Map<String, Size> sizes(TargetState state) {
    return state.files().stream()
        .collect(
            Collectors.toMap(
                DataFile::source,
                file -> new Size(file.rows(), file.bytes()),
                (some, more) -> new Size(some.rows() + more.rows(), some.bytes() + more.bytes())));
  }

  @Override
  public Visible visibleRows(TargetState state, String source, Drift drift, StagingArea scratch) {
    FileRows intact = state.rowsOf(source, location(), drift);
    // A reader sees altered and foreign files too.
    return new Visible(
        state.sources().size() > 1
            ? intact
            : intact.plusReadable(
                scratch.engine(),
                state.foreign().stream().map(path -> location() + "/" + path).toList(),
                source),
        intact.files().size());
  }

  @Override
  public TableQueries queries() {
    TargetState state = state().requireIntact(location());
    return FileQueries.of(
        stores, state.locationsIn(location()), requireNonNull(state.schema()).columns());
  }
}
