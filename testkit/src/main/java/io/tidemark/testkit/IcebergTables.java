package io.tidemark.testkit;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.StaticTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FileAppender;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.SeekableInputStream;
import org.apache.iceberg.parquet.Parquet;

/** Reads Iceberg tables with Iceberg's own reader of rows, which Tidemark does not use. */
public final class IcebergTables {
  private static final AtomicInteger NAMESPACES = new AtomicInteger();

  /** Finds each table's current metadata file, given a local copy of the store. */
  public interface MetadataFiles {
    Map<String, String> byTable(Path local) throws IOException;
  }

  private IcebergTables() {}

  /**
   * Returns a lake of Iceberg tables in another one. Its files are the tables' current rows, as
   * plain Parquet.
   */
  public static Lake in(Lake store, Path temp, String... options) {
    return exported(
        "iceberg:" + store.location(),
        List.of(options),
        store,
        temp,
        local -> {
          Map<String, String> files = new HashMap<>();
          for (Path hint :
              Folders.tree(local).stream()
                  .filter(file -> file.endsWith("version-hint.text"))
                  .toList()) {
            String name = hint.getParent().getParent().getFileName().toString();
            files.put(name, hinted(store, local, name));
          }
          return files;
        });
  }

  /** The same for a namespace of a catalogue, whose warehouse is another lake. */
  public static Lake inCatalog(
      String namespace, String properties, Lake store, Path temp, MetadataFiles current) {
    return exported(
        "iceberg:" + namespace,
        List.of("--catalogProperties=" + properties + ";warehouse=" + store.location()),
        store,
        temp,
        current);
  }

  /** The same for a new namespace of the REST catalogue. */
  public static Lake inRestCatalog(Path temp) throws IOException {
    RestCatalog rest = RestCatalog.shared();
    Lake store = Lake.on(Lake.Kind.LOCAL, temp);
    Namespace namespace = Namespace.of("shop", "n" + NAMESPACES.incrementAndGet());
    rest.tables.createNamespace(namespace, Map.of("location", store.location()));
    return inCatalog(
        namespace.toString(),
        "uri=%s;token=%s".formatted(rest.uri(), RestCatalog.TOKEN),
        store,
        temp,
        local ->
            rest.tables.listTables(namespace).stream()
                .collect(
                    Collectors.toMap(
                        TableIdentifier::name,
                        table ->
                            ((BaseTable) rest.tables.loadTable(table))
                                .operations()
                                .current()
                                .metadataFileLocation())));
  }

  /** The same for a database of the stand-in for Glue, which does not exist yet. */
  public static Lake inGlue(Lake store, Path temp) throws IOException {
    GlueStandIn glue = GlueStandIn.shared();
    String database = "n" + NAMESPACES.incrementAndGet();
    return inCatalog(
        database,
        "type=glue;glue.endpoint=" + glue.uri(),
        store,
        temp,
        local -> glue.metadataFiles(database));
  }

  private static Lake exported(
      String location, List<String> options, Lake store, Path temp, MetadataFiles current) {
    return new Lake(location, Stream.concat(store.options().stream(), options.stream()).toList()) {
      @Override
      public Path files() throws IOException {
        Path local = store.files();
        Path copy = Files.createTempDirectory(temp, "rows");
        for (Map.Entry<String, String> table : current.byTable(local).entrySet()) {
          export(
              load(store, local, table.getValue()), copy.resolve(table.getKey() + "/rows.parquet"));
        }
        return copy;
      }
    };
  }

  /** Opens a table for reading, as the version hint names it. */
  public static Table load(Lake store, String name) throws IOException {
    Path local = store.files();
    return load(store, local, hinted(store, local, name));
  }

  private static String hinted(Lake store, Path local, String name) throws IOException {
    String version = Files.readString(local.resolve(name + "/metadata/version-hint.text"));
    return "%s/%s/metadata/v%s.metadata.json".formatted(store.location(), name, version);
  }

  private static Table load(Lake store, Path local, String metadataFile) {
    return new BaseTable(
        new StaticTableOperations(metadataFile, new LocalCopy(store.location(), local.toString())),
        metadataFile);
  }

  private static void export(Table table, Path file) throws IOException {
    try (CloseableIterable<Record> rows = IcebergGenerics.read(table).build();
        FileAppender<Record> out =
            Parquet.write(org.apache.iceberg.Files.localOutput(file.toFile()))
                .schema(table.schema())
                .createWriterFunc(GenericParquetWriter::create)
                .build()) {
      out.addAll(rows);
    }
    if (!Files.exists(file)) {
      // Iceberg's writer makes no file for no rows.
      Files.createDirectories(file.getParent());
      Parquet.write(org.apache.iceberg.Files.localOutput(file.toFile()))
          .schema(table.schema())
          .build()
          .close();
    }
  }

  /** Finds a store's files in a local copy of it. */
  private record LocalCopy(String location, String folder) implements FileIO {
    @Override
    public InputFile newInputFile(String path) {
      InputFile file =
          org.apache.iceberg.Files.localInput(new File(folder + path.substring(location.length())));
      return new InputFile() {
        @Override
        public long getLength() {
          return file.getLength();
        }

        @Override
        public SeekableInputStream newStream() {
          return file.newStream();
        }

        @Override
        public String location() {
          return path;
        }

        @Override
        public boolean exists() {
          return file.exists();
        }
      };
    }

    @Override
    public OutputFile newOutputFile(String path) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void deleteFile(String path) {
      throw new UnsupportedOperationException();
    }
  }
}
