package io.tidemark.transforms.sink.iceberg;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.transforms.fault.BestEffort;
import io.tidemark.transforms.sink.CommitLog;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.jspecify.annotations.Nullable;

/**
 * The numbered metadata files of a table, named as Iceberg's Hadoop catalogue names them. That
 * catalogue commits by a rename, which is safe only on HDFS, so here a commit creates the next file
 * if it is absent.
 */
final class MetadataFiles extends TableVersions {
  /**
   * As many as Iceberg keeps by default. They are the history that {@code status} and {@code
   * rollback} see.
   */
  private static final int KEPT_VERSIONS = 100;

  private static final Pattern NAME =
      Pattern.compile("(?:.*/)?v(\\d{1,9})(\\.gz)?\\.metadata\\.json(\\.gz)?");

  private final String table;
  private final String folder;

  private @Nullable TableMetadata current;

  MetadataFiles(Stores stores, Store store, String table) {
    super(stores, store);
    this.table = table;
    this.folder = table + "/metadata";
  }

  @Override
  String folder() {
    return table;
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

  @Override
  Stream<TableMetadata> newestFirst() {
    return versions().stream().map(store::locate).map(this::read);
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
  @Override
  void publish() {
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
  TableMetadata blank(Schema schema, int formatVersion) {
    return TableMetadata.buildFromEmpty(formatVersion)
        .setCurrentSchema(schema, schema.highestFieldId())
        .assignUUID()
        .setLocation(location())
        .setDefaultPartitionSpec(PartitionSpec.unpartitioned())
        .setDefaultSortOrder(SortOrder.unsorted())
        .build();
  }

  @Override
  void requireCreatable() {
    if (holdsOtherFiles(table)) {
      throw notOurs();
    }
  }
}
