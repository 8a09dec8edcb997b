package io.tidemark.transforms.sink.directory;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.store.ObjectStore;
import io.tidemark.transforms.store.Store;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * Publishes where folders cannot be renamed. Files arrive and go one by one, so a plain reader can
 * see part of a run. A reader of the latest file list cannot: a list is written after its files
 * have arrived, and before those that it replaces go.
 *
 * <p>File names are never used again and the staged files are moved, so a late publisher finds
 * nothing to do.
 */
final class CopyingPublisher extends Publisher<ObjectStore> {
  private final String lists;

  CopyingPublisher(
      ObjectStore store, String table, String stagingRoot, String lists, Manifest manifest) {
    super(store, table, stagingRoot, manifest);
    this.lists = lists;
  }

  @Override
  void prepare() {
    store.createIfAbsent(attempt, new byte[0]);
  }

  @Override
  void publish(String trash) {
    store.moveEach(
        moves(publication.added(), path -> staging + "/" + DataFile.nameOf(path), this::inTable));
    String list = ManifestFiles.number(manifest.entry()) + ".txt";
    store.createIfAbsent(
        lists + "/" + list,
        manifest.files().stream()
            .map(file -> store.locate(inTable(file.path())) + "\n")
            .collect(joining())
            .getBytes(UTF_8));
    store.moveEach(
        moves(publication.removed(), this::inTable, path -> trash + "/" + DataFile.nameOf(path)));
    // The list before this one stays, for a reader who has just found its name.
    String previous = ManifestFiles.number(manifest.entry() - 1);
    store.deleteEach(
        store.list(lists).stream()
            .map(Store.Item::name)
            .filter(name -> name.matches("\\d+\\.txt") && name.compareTo(previous) < 0)
            .map(name -> lists + "/" + name)
            .toList());
    store.deleteEach(List.of(attempt));
  }

  private String inTable(String path) {
    return table + "/" + path;
  }

  private static Map<String, String> moves(
      List<String> paths, UnaryOperator<String> from, UnaryOperator<String> to) {
    return paths.stream().collect(Collectors.toMap(from, to));
  }
}
