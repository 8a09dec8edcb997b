package io.tidemark.transforms.sink.iceberg;

import io.tidemark.options.CatalogSettings;
import io.tidemark.options.IcebergSettings;
import io.tidemark.options.PartitionBy;
import io.tidemark.transforms.schema.Destination;
import io.tidemark.transforms.schema.LayoutColumns;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.sink.Target;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Iceberg tables, at a location or in a catalogue. */
public final class IcebergOutput implements Output {
  static final String FAILURES = "_tidemark/failures";

  private static final Destination ICEBERG =
      new Destination(
          "Iceberg",
          Destination.FILES.naming(),
          Set.of(
              Destination.Capability.RUN_COLUMN,
              Destination.Capability.RESUME,
              Destination.Capability.EVERY_VALUE));

  private final IcebergSettings settings;
  private final Stores stores;
  private final Tables tables;

  /** Opens the tables that the settings name or, if they name no catalogue, those at a location. */
  public IcebergOutput(IcebergSettings settings, String location, Stores stores, String runId) {
    this.settings = settings;
    this.stores = stores;
    CatalogSettings catalog = settings.catalog();
    this.tables =
        catalog == null
            ? new FolderTables(stores, stores.at(location))
            : CatalogTables.of(catalog, stores, runId);
  }

  /**
   * Asks a catalogue where a namespace's files lie. The stores need only reach its file of
   * properties.
   */
  public static String homeOf(CatalogSettings catalog, Stores stores) {
    return CatalogClient.of(catalog, stores).home;
  }

  @Override
  public String location() {
    return "iceberg:" + tables.name();
  }

  @Override
  public Stores stores() {
    return stores;
  }

  @Override
  public Store store() {
    return tables.store();
  }

  @Override
  public Destination destination() {
    return ICEBERG;
  }

  @Override
  public void prepareToWrite() {
    tables.prepareToWrite();
  }

  @Override
  public void check(List<TableSpec> specs) {
    LayoutColumns.requireMatches(
        "partitionBy", PartitionBy.columnsOf(settings.partitionBy()), specs);
  }

  @Override
  public Target target(String name) {
    return new IcebergTarget(settings, stores, tables.versionsOf(name), name);
  }

  @Override
  public List<String> targetNames() {
    Stream<String> failed =
        store().list(FAILURES).stream().filter(Store.Item::folder).map(Store.Item::name);
    return Stream.concat(ownTables(state -> true).stream(), failed).distinct().sorted().toList();
  }

  @Override
  public List<String> tableNames() {
    return ownTables(state -> !state.sources().isEmpty());
  }

  /** Returns the names of the tables that Tidemark has written, and whose state passes a test. */
  private List<String> ownTables(Predicate<StoredState> test) {
    return tables.tableNames().stream()
        .filter(name -> stateOf(name).filter(test).isPresent())
        .toList();
  }

  private Optional<StoredState> stateOf(String name) {
    try {
      return Optional.ofNullable(StoredState.of(tables.versionsOf(name).refresh()));
    } catch (CatalogTables.ElsewhereException someoneElses) {
      return Optional.empty();
    }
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
