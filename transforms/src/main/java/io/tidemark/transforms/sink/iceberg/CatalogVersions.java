package io.tidemark.transforms.sink.iceberg;

import static java.util.Objects.requireNonNull;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Lists;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.sink.CommitStateUnknownException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.BaseTransaction;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.BadRequestException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.NotAuthorizedException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The versions of a table in a catalogue, which knows the latest and swaps it for the next. */
final class CatalogVersions extends TableVersions {
  /** As many earlier metadata files stay as Iceberg lists, which is 100 by default. */
  private static final Map<String, String> NEW_TABLE =
      Map.of(TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED, "true");

  private static final int REMEMBERED_FOLDERS = 10_000;

  /**
   * By run and table. Every range needs its table's folder, and asking the catalogue takes a round
   * trip.
   */
  private static final Cache<List<String>, String> FOLDERS =
      CacheBuilder.newBuilder().maximumSize(REMEMBERED_FOLDERS).build();

  private final CatalogTables tables;
  private final CatalogClient client;
  private final TableIdentifier identifier;

  /**
   * The catalogue's own operations, as of the last refresh or for a table that is being created.
   */
  private @Nullable TableOperations operations;

  private @Nullable TableMetadata current;

  CatalogVersions(CatalogTables tables, String table) {
    super(tables.stores(), tables.store());
    this.tables = tables;
    this.client = tables.client();
    this.identifier = TableIdentifier.of(client.namespace, table);
  }

  @Override
  String folder() {
    List<String> key = List.of(tables.runId(), store.locate(""), identifier.name());
    String folder = FOLDERS.getIfPresent(key);
    if (folder == null) {
      TableMetadata table = current();
      folder = table == null ? freeFolder() : tables.pathOf(table.location());
      FOLDERS.put(key, folder);
    }
    return folder;
  }

  /**
   * A table that was renamed or dropped in the catalogue keeps its folder, and a commit there would
   * clear its files away. No table has a tilde in its name.
   */
  private String freeFolder() {
    String folder = identifier.name();
    for (int suffix = 2; isTaken(folder); suffix++) {
      folder = identifier.name() + "~" + suffix;
    }
    return folder;
  }

  /**
   * A catalogue may keep the metadata files elsewhere, so a snapshot's list of manifests counts
   * too.
   */
  private boolean isTaken(String folder) {
    return holdsOtherFiles(folder)
        || store.list(folder + "/metadata").stream()
            .anyMatch(item -> item.name().startsWith("snap-"));
  }

  @Override
  public @Nullable TableMetadata current() {
    return current != null ? current : refresh();
  }

  @Override
  public @Nullable TableMetadata refresh() {
    operations = client.ask("load " + identifier, this::load).orElse(null);
    current = operations == null ? null : operations.current();
    return current;
  }

  private Optional<TableOperations> load() {
    try {
      // For a name such as files or history, the catalogue may answer with a view of another
      // table's metadata.
      return client.catalog.loadTable(identifier) instanceof BaseTable table
          ? Optional.of(table.operations())
          : Optional.empty();
    } catch (NoSuchTableException | NoSuchNamespaceException absent) {
      return Optional.empty();
    }
  }

  @Override
  Stream<TableMetadata> newestFirst() {
    TableMetadata latest = refresh();
    return latest == null
        ? Stream.empty()
        : Stream.concat(
            Stream.of(latest),
            Lists.reverse(latest.previousFiles()).stream()
                .map(TableMetadata.MetadataLogEntry::file)
                .takeWhile(file -> io().newInputFile(file).exists())
                .map(this::read));
  }

  /** Finds out before any row is read whether the catalogue would take a new table. */
  @Override
  void requireCreatable() {
    blank(
        new Schema(Types.NestedField.optional(1, "probe", Types.IntegerType.get())),
        TableLayout.DEFAULT_FORMAT);
  }

  /**
   * The catalogue numbers the fields itself, and a list's element differently from Tidemark. So it
   * is told only of the columns before the first list, and the commit adds the others.
   */
  @Override
  TableMetadata blank(Schema schema, int formatVersion) {
    List<Types.NestedField> leading =
        schema.columns().stream().takeWhile(field -> field.type().isPrimitiveType()).toList();
    Schema declared = leading.size() == schema.columns().size() ? schema : new Schema(leading);
    String location = location();
    BaseTransaction creation =
        (BaseTransaction)
            client.ask(
                "create " + identifier,
                () ->
                    client
                        .catalog
                        .buildTable(identifier, declared)
                        .withLocation(location)
                        .withProperties(NEW_TABLE)
                        .withProperty(
                            TableProperties.FORMAT_VERSION, Integer.toString(formatVersion))
                        .createTransaction());
    TableMetadata blank = creation.currentMetadata();
    if (!StoreFileIO.normalized(blank.location()).replaceFirst("/$", "").equals(location)
        || !blank.schema().asStruct().equals(declared.asStruct())) {
      throw new TidemarkException(
          "The catalogue chooses the location or the field ids of %s itself. Tidemark writes a table's files before it creates the table, so it cannot use this catalogue."
              .formatted(identifier));
    }
    operations = creation.underlyingOps();
    return blank;
  }

  @Override
  public void commit(@Nullable TableMetadata base, TableMetadata next) {
    current = null;
    try {
      requireNonNull(operations).commit(base, next);
    } catch (CommitFailedException | AlreadyExistsException e) {
      throw new CommitFailedException(e, "Another commit to %s came first.", identifier);
    } catch (BadRequestException
        | ForbiddenException
        | NotAuthorizedException
        | ValidationException e) {
      throw client.failure("commit to " + identifier, e);
    } catch (RuntimeException e) {
      throw new CommitStateUnknownException(client.failure("commit to " + identifier, e));
    }
  }
}
