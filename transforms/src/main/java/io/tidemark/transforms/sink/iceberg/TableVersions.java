package io.tidemark.transforms.sink.iceberg;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.sink.CommitStateUnknownException;
import io.tidemark.transforms.store.Json;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.jspecify.annotations.Nullable;

/**
 * The versions of one table's metadata. A subclass knows which is the latest, and commits the next.
 */
abstract class TableVersions implements TableOperations {
  private static final long REMEMBERED_BYTES = 16L << 20;

  private record Parsed(ByteBuffer content, TableMetadata metadata) {}

  /**
   * The version that was last read of each table, by its folder. Each step of a run reads the
   * latest again.
   */
  private static final Cache<String, Parsed> LAST_PARSED =
      CacheBuilder.newBuilder()
          .concurrencyLevel(1)
          .maximumWeight(REMEMBERED_BYTES)
          .weigher((String folder, Parsed parsed) -> parsed.content.capacity())
          .build();

  final Store store;
  private final FileIO io;

  TableVersions(Stores stores, Store store) {
    this.store = store;
    this.io = new StoreFileIO(stores);
  }

  /** Returns the table's folder within the store, even before the table exists. */
  abstract String folder();

  final String location() {
    return store.locate(folder());
  }

  /** Returns the latest version, or null if the table does not exist. */
  @Override
  public abstract @Nullable TableMetadata refresh();

  /** Returns the versions that are still there, newest first. Each is read when it is reached. */
  abstract Stream<TableMetadata> newestFirst();

  final TableMetadata read(String location) {
    try (InputStream in = io.newInputFile(location).newStream()) {
      String folder = location.substring(0, location.lastIndexOf('/'));
      byte[] content = in.readAllBytes();
      Parsed last = LAST_PARSED.getIfPresent(folder);
      if (last == null
          || !last.content.equals(ByteBuffer.wrap(content))
          || !last.metadata.metadataFileLocation().equals(location)) {
        last =
            new Parsed(
                ByteBuffer.wrap(content),
                TableMetadataParser.read(new InMemoryInputFile(location, content)));
        LAST_PARSED.put(folder, last);
      }
      return last.metadata;
    } catch (IOException | UncheckedIOException | IllegalArgumentException e) {
      throw Json.damaged(location, Failure.innermostLine(e), e);
    }
  }

  /** Fails unless the table, which does not exist, could be created. */
  abstract void requireCreatable();

  /** Returns the metadata from which a new table's first commit starts. Nothing is created yet. */
  abstract TableMetadata blank(Schema schema, int formatVersion);

  /**
   * Makes some metadata the next version.
   *
   * @throws CommitFailedException if another version has followed the base
   * @throws CommitStateUnknownException if no clear answer came
   */
  @Override
  public abstract void commit(@Nullable TableMetadata base, TableMetadata next);

  /**
   * Whether a folder holds more than what a failed first commit leaves: plain files, or a table.
   */
  final boolean holdsOtherFiles(String folder) {
    return store.list(folder).stream()
            .anyMatch(item -> !item.name().matches("data|metadata|[._].*"))
        || store.list(folder + "/metadata").stream()
            .anyMatch(item -> item.name().matches("[^._].*\\.metadata\\.json.*"));
  }

  final TidemarkException notOurs() {
    return new TidemarkException(
        "%s holds a table that Tidemark did not write as an Iceberg table. Choose another --output or --targetNames."
            .formatted(location()));
  }

  /** Makes readers find the latest version, where committing it is not enough. */
  void publish() {}

  @Override
  public FileIO io() {
    return io;
  }

  @Override
  public String metadataFileLocation(String name) {
    return store.locate(folder() + "/metadata/" + name);
  }

  @Override
  public LocationProvider locationProvider() {
    return LocationProviders.locationsFor(location(), Map.of());
  }

  /**
   * Returns a table whose commits change only what its operations hold in memory. The manifests
   * that they write are added to a list.
   */
  BaseTable inMemory(TableMetadata start, Collection<String> written) {
    return new BaseTable(
        new TableOperations() {
          private TableMetadata metadata = start;

          @Override
          public TableMetadata current() {
            return metadata;
          }

          @Override
          public TableMetadata refresh() {
            return metadata;
          }

          @Override
          public void commit(TableMetadata base, TableMetadata next) {
            metadata = next;
          }

          @Override
          public FileIO io() {
            return io;
          }

          @Override
          public String metadataFileLocation(String name) {
            String location = TableVersions.this.metadataFileLocation(name);
            written.add(location);
            return location;
          }

          @Override
          public LocationProvider locationProvider() {
            return TableVersions.this.locationProvider();
          }
        },
        location());
  }
}
