package io.tidemark.transforms.sink.iceberg;

import io.tidemark.transforms.schema.Destination;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A location with one Iceberg table in each folder, and no catalogue server. */
public record IcebergOutput(Stores stores, Store store) implements Output {
  static final String FAILURES = "_tidemark/failures";

  private static final Destination ICEBERG =
      new Destination(
          "Iceberg",
          Destination.FILES.naming(),
          Set.of(
              Destination.Capability.RUN_COLUMN,
              Destination.Capability.RESUME,
              Destination.Capability.EVERY_VALUE));

  @Override
  public String location() {
    return "iceberg:" + store.locate("");
  }

  @Override
  public Destination destination() {
    return ICEBERG;
  }

  @Override
  public void prepareToWrite() {
    store.requireWritable("");
  }

  @Override
  public Target target(String name) {
    return new IcebergTarget(stores, store, name);
  }

  @Override
  public List<String> targetNames() {
    Stream<String> committed = foldersIn("").filter(name -> stateOf(name) != null);
    return Stream.concat(committed, foldersIn(FAILURES)).distinct().sorted().toList();
  }

  @Override
  public List<String> tableNames() {
    return foldersIn("")
        .filter(
            name ->
                Optional.ofNullable(stateOf(name))
                    .filter(state -> !state.sources().isEmpty())
                    .isPresent())
        .toList();
  }

  private Stream<String> foldersIn(String folder) {
    return store.list(folder).stream().filter(Store.Item::folder).map(Store.Item::name);
  }

  private @Nullable StoredState stateOf(String name) {
    return StoredState.of(new MetadataFiles(stores, store, name).refresh());
  }

  /** A commit spends most of its time waiting for the store. */
  @Override
  public int concurrentCommits() {
    return 16;
  }

  @Override
  public String runsFolder() {
    return "_tidemark/runs";
  }
}
