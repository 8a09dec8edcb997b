package io.tidemark.transforms.sink.iceberg;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.fault.TidemarkException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.jspecify.annotations.Nullable;

/**
 * Lets a catalogue's client reach metadata files through Tidemark's stores. The client creates it
 * by reflection, so a property says which stores are meant.
 */
public final class CatalogFileIO implements FileIO {
  private static final long serialVersionUID = 1L;
  private static final String PROPERTY = "tidemark.access";
  private static final Map<String, Access> ACCESSES = new ConcurrentHashMap<>();

  /**
   * The files that one client may reach. They are known only once the client has named its home.
   */
  static final class Access {
    private final String id = UUID.randomUUID().toString();
    private volatile @Nullable CatalogTables tables;

    /** Returns the properties that make a client use this access. */
    Map<String, String> properties() {
      ACCESSES.put(id, this);
      return Map.of(CatalogProperties.FILE_IO_IMPL, CatalogFileIO.class.getName(), PROPERTY, id);
    }

    void openTo(CatalogTables reachable) {
      tables = reachable;
    }
  }

  private String accessId = "";

  @Override
  public void initialize(Map<String, String> properties) {
    accessId = requireNonNull(properties.get(PROPERTY));
  }

  private FileIO filesAt(String location) {
    CatalogTables tables = requireNonNull(requireNonNull(ACCESSES.get(accessId)).tables);
    tables.pathOf(location);
    return new StoreFileIO(tables.stores());
  }

  /**
   * The store has made its retries. After any other exception, the client would try for over a
   * minute more.
   */
  @Override
  public InputFile newInputFile(String location) {
    try (InputStream in = filesAt(location).newInputFile(location).newStream()) {
      return new InMemoryInputFile(location, in.readAllBytes());
    } catch (IOException | TidemarkException e) {
      throw new NotFoundException(e, "Cannot read %s", location);
    }
  }

  @Override
  public OutputFile newOutputFile(String location) {
    return filesAt(location).newOutputFile(location);
  }

  @Override
  public void deleteFile(String location) {
    filesAt(location).deleteFile(location);
  }
}
