package io.tidemark.testkit;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.StaticTableOperations;
import org.apache.iceberg.Table;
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
  private IcebergTables() {}

  /**
   * Returns a lake of Iceberg tables in another one. Its files are the tables' current rows, as
   * plain Parquet.
   */
  public static Lake in(Lake store, Path temp) {
    return new Lake("iceberg:" + store.location(), store.options()) {
      @Override
      public Path files() throws IOException {
        Path local = store.files();
        Path copy = Files.createTempDirectory(temp, "rows");
        for (Path hint :
            Folders.tree(local).stream()
                .filter(file -> file.endsWith("version-hint.text"))
                .toList()) {
          String name = hint.getParent().getParent().getFileName().toString();
          export(load(store.location(), local, name), copy.resolve(name + "/rows.parquet"));
        }
        return copy;
      }
    };
  }

  /** Opens a table for reading, as the version hint names it. */
  public static Table load(Lake store, String name) throws IOException {
    return load(store.location(), store.files(), name);
  }

  private static Table load(String location, Path local, String name) throws IOException {
    String version = Files.readString(local.resolve(name + "/metadata/version-hint.text"));
    return new BaseTable(
        new StaticTableOperations(
            "%s/%s/metadata/v%s.metadata.json".formatted(location, name, version),
            new LocalCopy(location, local.toString())),
        name);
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
