package io.tidemark.transforms.sink.iceberg;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.transforms.fault.BestEffort;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.sink.CommitLog;
import io.tidemark.transforms.store.Json;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.jspecify.annotations.Nullable;

/**
 * The numbered metadata files of a table, named as Iceberg's Hadoop catalogue names them. That
 * catalogue commits by a rename, which is safe only on HDFS, so here a commit creates the next file
 * if it is absent.
 */
final class MetadataFiles implements TableOperations {
  /**
   * As many as Iceberg keeps by default. They are the history that {@code status} and {@code
   * rollback} see.
   */
  private static final int KEPT_VERSIONS = 100;

  private static final Pattern NAME =
      Pattern.compile("(?:.*/)?v(\\d{1,9})(\\.gz)?\\.metadata\\.json(\\.gz)?");

  private final Store store;
  private final String table;
  private final String folder;
  private final FileIO io;
  private @Nullable TableMetadata current;

  MetadataFiles(Stores stores, Store store, String table) {
    this.store = store;
    this.table = table;
    this.folder = table + "/metadata";
    this.io = new StoreFileIO(stores);
  }

  /** Returns the paths of the versions, newest first. */
  private List<String> versions() {
    return store.list(folder).stream()
        .map(item -> folder + "/" + item.name())
        .filter(NAME.asMatchPredicate())
        .sorted(Comparator.comparingInt(MetadataFiles::number).reversed())
        .toList();
  }

  private static int number(String path) {
    return Integer.parseInt(NAME.matcher(path).replaceFirst("$1"));
  }

  /** Returns the versions, newest first. Each is read when it is reached. */
  Stream<TableMetadata> newestFirst() {
    return versions().stream().map(this::read);
  }

  private TableMetadata read(String path) {
    try {
      return TableMetadataParser.read(io, store.locate(path));
    } catch (UncheckedIOException | IllegalArgumentException e) {
      throw Json.damaged(store.locate(path), Failure.innermostLine(e), e);
    }
  }

  @Override
  public @Nullable TableMetadata current() {
    return current != null ? current : refresh();
  }

  @Override
  public @Nullable TableMetadata refresh() {
    current = newestFirst().findFirst().orElse(null);
    return current;
  }

  /**
   * Makes some metadata the next version.
   *
   * @throws CommitFailedException if another version has followed the base
   * @throws CommitStateUnknownException if the store gave no clear answer
   */
  @Override
  public void commit(@Nullable TableMetadata base, TableMetadata next) {
    int version = base == null ? 1 : number(base.metadataFileLocation()) + 1;
    String path = folder + "/v" + version + ".metadata.json";
    current = null;
    List<String> earlier = versions();
    // An old number is free again once its file has been deleted.
    boolean taken = !earlier.isEmpty() && number(earlier.get(0)) >= version;
    // This line commits.
    if (taken
        || !CommitLog.createEntry(store, path, TableMetadataParser.toJson(next).getBytes(UTF_8))) {
      throw new CommitFailedException(
          "Version %s of %s exists already.", version, store.locate(table));
    }
    BestEffort.run(
        "delete old metadata files",
        () -> earlier.stream().skip(KEPT_VERSIONS).forEach(store::delete));
  }

  /**
   * Points readers at the latest version. One that finds an earlier number looks on from there by
   * itself.
   */
  void writeHint() {
    String path = folder + "/version-hint.text";
    for (String latest : versions().stream().limit(1).toList()) {
      byte[] hint = Integer.toString(number(latest)).getBytes(UTF_8);
      if (!Arrays.equals(store.read(path), hint)) {
        // Hadoop's local file system would check the new hint against the checksum of another
        // engine's.
        store.delete(folder + "/.version-hint.text.crc");
        store.replace(path, hint);
      }
    }
  }

  @Override
  public FileIO io() {
    return io;
  }

  @Override
  public String metadataFileLocation(String name) {
    return store.locate(folder + "/" + name);
  }

  @Override
  public LocationProvider locationProvider() {
    return LocationProviders.locationsFor(store.locate(table), Map.of());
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
            String location = MetadataFiles.this.metadataFileLocation(name);
            written.add(location);
            return location;
          }

          @Override
          public LocationProvider locationProvider() {
            return MetadataFiles.this.locationProvider();
          }
        },
        table);
  }
}
