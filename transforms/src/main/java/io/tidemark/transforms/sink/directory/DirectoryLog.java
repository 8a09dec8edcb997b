package io.tidemark.transforms.sink.directory;

import io.tidemark.transforms.format.CheckFile;
import io.tidemark.transforms.format.FailureLog;
import io.tidemark.transforms.format.StoredFormat;
import io.tidemark.transforms.parquet.RowFile;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.sink.CommitLog;
import io.tidemark.transforms.sink.FileChanges;
import io.tidemark.transforms.sink.PastRun;
import io.tidemark.transforms.sink.PendingCommit;
import io.tidemark.transforms.sink.SourceState;
import io.tidemark.transforms.sink.StagingFolders;
import io.tidemark.transforms.sink.TargetState;
import io.tidemark.transforms.store.FolderStore;
import io.tidemark.transforms.store.ObjectStore;
import io.tidemark.transforms.store.Store;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A folder's commits. Creating a manifest commits, and a {@link Publisher} then moves files. */
final class DirectoryLog implements CommitLog {
  final StagingFolders stagings;
  final ManifestFiles manifests;
  final FailureLog failures;
  final CheckFile check;
  final Trash trash;

  private final Store store;
  private final String name;
  private final String home;

  DirectoryLog(Store store, String name) {
    this.store = store;
    this.name = name;
    this.home = DirectoryOutput.TABLES + "/" + name;
    this.stagings = new StagingFolders(store, home + "/staging");
    this.manifests = new ManifestFiles(store, home + "/log");
    this.failures = new FailureLog(store, home + "/failures");
    this.check = new CheckFile(store, home + "/checked.json");
    this.trash = new Trash(store, home + "/trash");
  }

  @Override
  public @Nullable Entry entry(long number) {
    manifests.requireKept(number);
    Manifest manifest = manifests.read(number);
    return manifest == null ? null : new Entry(manifest.runId(), manifest.tables());
  }

  @Override
  public void append(long number, String runId, PendingCommit commit) {
    publish(number - 1);
    Manifest next = nextManifest(manifests.read(number - 1), number - 1, runId, commit);
    publisher(next).prepare();
    // This line commits.
    manifests.create(next);
    manifests.requireKept(number);
  }

  @Override
  public void publish(long number) {
    Manifest manifest = manifests.read(number);
    if (manifest != null) {
      Publisher<?> publisher = publisher(manifest);
      if (publisher.isPending()) {
        publisher.publish(trash.folderOf(manifest));
      }
      stagings.clearUpTo(number);
    }
  }

  @Override
  public void cleanUp(long number, String runId, PendingCommit commit) {
    trash.clear(number);
    manifests.deleteOld(number);
    check.createIfAbsent();
  }

  @Override
  public void recordCheck(Map<String, SourceState> sources) {
    check.write(sources);
    trash.clear(manifests.last());
  }

  private Manifest nextManifest(
      @Nullable Manifest previous, long expected, String runId, PendingCommit commit) {
    FileChanges change = (FileChanges) commit.rows();
    String staging = stagings.folder(expected, runId);
    stagings.requireStaged(staging, change.added());
    List<String> removedPaths = change.removed().stream().map(DataFile::path).toList();
    Set<String> removed = Set.copyOf(removedPaths);
    List<DataFile> files = new ArrayList<>();
    Map<String, SourceState> sources = commit.sources();
    if (previous != null) {
      TargetState.renaming(previous.files(), commit.renamedSources()).stream()
          .filter(file -> !removed.contains(file.path()))
          .forEachOrdered(files::add);
    }

    List<DataFile> added = change.added();
    if (files.isEmpty() && added.isEmpty() && !sources.isEmpty()) {
      // Readers need one file to learn the columns of a table that has no rows.
      DataFile empty = DataFile.named(sources.keySet().iterator().next(), expected + 1, 0);
      long bytes = RowFile.write(store, staging + "/" + empty.name(), commit.schema(), rows -> {});
      added = List.of(empty.holding(0, bytes, null));
    }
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
            removedPaths,
            change.keepsRemoved()));
  }

  Publisher<?> publisher(Manifest manifest) {
    if (!(store instanceof FolderStore folders)) {
      return new CopyingPublisher(
          (ObjectStore) store, name, stagings.root(), home + "/manifest", manifest);
    }
    return manifest.formatVersion() == 1
        ? new FormatOnePublisher(folders, name, stagings.root(), manifest)
        : new FolderPublisher(folders, name, stagings.root(), manifest);
  }

  @Override
  public void recordFailure(String runId, List<TableReport> failed) {
    failures.add(runId, failed);
  }

  @Override
  public List<PastRun> history(int limit) {
    long last = manifests.last();
    Stream<PastRun> committed =
        LongStream.iterate(last, entry -> entry > 0, entry -> entry - 1)
            .limit(limit)
            .mapToObj(manifests::read)
            .filter(Objects::nonNull)
            .takeWhile(entry -> !entry.isReset())
            .map(run -> new PastRun(run.entry(), run.runId(), run.committedAt(), run.tables()));
    return failures.withCommits(committed, limit);
  }
}
