package io.tidemark.transforms.store;

import static java.util.Objects.requireNonNullElse;

import com.google.api.services.storage.model.Objects;
import com.google.api.services.storage.model.StorageObject;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.google.GoogleAccess;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.SeekableByteChannel;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.beam.sdk.extensions.gcp.util.GcsUtil;
import org.apache.beam.sdk.extensions.gcp.util.gcsfs.GcsPath;
import org.apache.beam.sdk.io.fs.MoveOptions;
import org.jspecify.annotations.Nullable;

/** A prefix in a Cloud Storage bucket, reached through the client of Beam's GCS file system. */
record GcsStore(RemoteRoot root, GoogleAccess access) implements ObjectStore {
  private static final String EXAMPLE = "gs://bucket/lake";
  private static final int PRECONDITION_FAILED = 412;
  private static final int SMALL_CHUNK_BYTES = 1 << 18;

  static Store at(String location, GoogleAccess access) {
    return new GcsStore(RemoteRoot.parseBucket(location, EXAMPLE), access);
  }

  private GcsPath resolve(String path) {
    return GcsPath.fromComponents(root.authority(), root.resolve(path));
  }

  @Override
  public String locate(String path) {
    return root.locate(path);
  }

  @Override
  public void requireWritable(String folder) {
    // Only a write shows the right to write, and a run's first one comes before it reads a row.
    Calls.run(
        this,
        folder,
        () -> access.storage().listObjects(root.authority(), root.prefix(folder), null, "/"));
  }

  @Override
  public OutputStream create(String path) {
    return Calls.call(
        this,
        path,
        () -> start(path, GcsUtil.CreateOptions.builder().setExpectFileToNotExist(true)));
  }

  private OutputStream start(String path, GcsUtil.CreateOptions.Builder options)
      throws IOException {
    return Channels.newOutputStream(access.storage().create(resolve(path), options.build()));
  }

  @Override
  public boolean createIfAbsent(String path, byte[] content) {
    return write(path, content, true);
  }

  @Override
  public void overwrite(String path, byte[] content) {
    // Losing to a concurrent writer is the same as being overwritten by it just afterwards.
    write(path, content, false);
  }

  /** Returns false if the object was not as expected. */
  private boolean write(String path, byte[] content, boolean ifAbsent) {
    try (OutputStream out =
        start(
            path,
            GcsUtil.CreateOptions.builder()
                .setExpectFileToNotExist(ifAbsent)
                .setUploadBufferSizeBytes(
                    SMALL_CHUNK_BYTES * (1 + content.length / SMALL_CHUNK_BYTES)))) {
      out.write(content);
    } catch (IOException e) {
      if (GoogleAccess.statusOf(e) == PRECONDITION_FAILED) {
        return false;
      }
      throw failure(path, e);
    }
    return true;
  }

  @Override
  public InputStream open(String path, long offset) throws IOException {
    SeekableByteChannel channel = access.storage().open(resolve(path));
    return Channels.newInputStream(offset == 0 ? channel : channel.position(offset));
  }

  @Override
  public @Nullable Long size(String path) {
    return Calls.ifExists(this, path, () -> access.storage().fileSize(resolve(path)));
  }

  @Override
  public List<Item> list(String folder) {
    String prefix = root.prefix(folder);
    List<Item> items = new ArrayList<>();
    for (Objects page : pages(folder, "/")) {
      for (String below : requireNonNullElse(page.getPrefixes(), List.<String>of())) {
        items.add(
            new Item(below.substring(prefix.length(), below.length() - 1), true, 0, Instant.EPOCH));
      }
      for (StorageObject object : objects(page)) {
        items.add(
            new Item(
                object.getName().substring(prefix.length()),
                false,
                object.getSize().longValue(),
                Instant.ofEpochMilli(object.getUpdated().getValue())));
      }
    }
    // The console and Hadoop mark a folder with an empty object that has its name.
    return items.stream()
        .filter(item -> !item.name().isEmpty())
        .sorted(Comparator.comparing(Item::name))
        .toList();
  }

  /** One listing serves, where a folder at a time would take a request for each run. */
  @Override
  public Map<String, Long> sizesBelow(String folder) {
    return pages(folder, null).stream()
        .flatMap(page -> objects(page).stream())
        .filter(object -> !object.getName().endsWith("/"))
        .collect(
            Collectors.toMap(
                object -> object.getName().substring(root.prefix(folder).length()),
                object -> object.getSize().longValue()));
  }

  private List<Objects> pages(String folder, @Nullable String delimiter) {
    List<Objects> pages = new ArrayList<>();
    try {
      String token = null;
      do {
        Objects page =
            access.storage().listObjects(root.authority(), root.prefix(folder), token, delimiter);
        pages.add(page);
        token = page.getNextPageToken();
      } while (token != null);
    } catch (IOException e) {
      throw failure(folder, e);
    }
    return pages;
  }

  private static List<StorageObject> objects(Objects page) {
    return requireNonNullElse(page.getItems(), List.of());
  }

  @Override
  public void copyIn(Store from, String fromPath, String path) {
    if (from instanceof GcsStore) {
      Calls.run(
          this,
          path,
          () -> access.storage().copy(List.of(from.locate(fromPath)), List.of(locate(path))));
    } else {
      ObjectStore.super.copyIn(from, fromPath, path);
    }
  }

  @Override
  public void moveEach(Map<String, String> fromTo) {
    List<String> from = fromTo.keySet().stream().map(this::locate).toList();
    List<String> to = fromTo.values().stream().map(this::locate).toList();
    MoveOptions option = MoveOptions.StandardMoveOptions.IGNORE_MISSING_FILES;
    Calls.run(this, "", () -> access.storage().rename(from, to, option));
  }

  @Override
  public void deleteEach(List<String> paths) {
    Calls.run(this, "", () -> access.storage().remove(paths.stream().map(this::locate).toList()));
  }

  @Override
  public void delete(String path) {
    List<String> below =
        pages(path, null).stream()
            .flatMap(page -> objects(page).stream())
            .map(object -> GcsPath.fromObject(object).toString())
            .toList();
    Calls.run(
        this, path, () -> access.storage().remove(below.isEmpty() ? List.of(locate(path)) : below));
  }

  @Override
  public TidemarkException failure(String path, IOException cause) {
    String advice =
        switch (GoogleAccess.statusOf(cause)) {
          case 401 -> " Renew the Google credentials.";
          case 403 -> " The account needs the role Storage Object User on the bucket.";
          case 404 -> " Check the bucket's name.";
          default -> "";
        };
    return new TidemarkException(
        GoogleAccess.isTransient(cause) && !(cause instanceof FileNotFoundException)
            ? Failure.Kind.TRANSIENT
            : Failure.Kind.PERMANENT,
        "Cannot use %s: %s.%s".formatted(locate(path), GoogleAccess.messageOf(cause), advice),
        cause);
  }
}
