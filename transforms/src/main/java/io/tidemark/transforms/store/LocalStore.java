package io.tidemark.transforms.store;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.BadOptionException;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import java.io.BufferedOutputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A directory on a POSIX file system. */
public final class LocalStore implements FolderStore {
  private static final Logger LOG = LoggerFactory.getLogger(LocalStore.class);

  /** The errors of a call when another process got there first. */
  private static final List<Class<? extends IOException>> OVERTAKEN =
      List.of(
          NoSuchFileException.class,
          FileAlreadyExistsException.class,
          DirectoryNotEmptyException.class);

  private static final int BUFFER_BYTES = 1 << 18;

  private final Path root;

  private LocalStore(Path root) {
    this.root = root.toAbsolutePath().normalize();
  }

  /** Takes a path or a {@code file:} URI. */
  public static LocalStore at(String location) {
    try {
      return new LocalStore(
          location.regionMatches(true, 0, "file:", 0, "file:".length())
              ? Path.of(URI.create(location))
              : Path.of(
                  location.replaceFirst(
                      "^~(?=/|$)", Matcher.quoteReplacement(System.getProperty("user.home")))));
    } catch (IllegalArgumentException e) {
      throw new BadOptionException(
          "%s is not a usable directory name: %s".formatted(location, e.getMessage()));
    }
  }

  private Path resolve(String path) {
    try {
      Path resolved = root.resolve(path).normalize();
      if (!resolved.startsWith(root)) {
        throw new TidemarkException(
            "%s lies outside %s, so it is left alone.".formatted(path, root));
      }
      return resolved;
    } catch (InvalidPathException e) {
      throw new TidemarkException(
          "This locale cannot spell the file name %s. Run with LC_ALL=C.UTF-8, or choose another name with --targetNames."
              .formatted(path));
    }
  }

  @Override
  public String locate(String path) {
    return resolve(path).toString();
  }

  @Override
  public void requireWritable(String folder) {
    Path nearest = resolve(folder);
    while (!Files.exists(nearest) && nearest.getParent() != null) {
      nearest = nearest.getParent();
    }
    if (!Files.isDirectory(nearest) || !Files.isWritable(nearest)) {
      throw new TidemarkException(
          "Cannot write to %s: %s is %s. Choose another directory, or fix its permissions."
              .formatted(
                  root, nearest, Files.isDirectory(nearest) ? "not writable" : "not a directory"));
    }
  }

  @Override
  public OutputStream create(String path) {
    return call(
        path,
        () -> {
          Path file = resolve(path);
          Files.createDirectories(file.getParent());
          FileChannel channel =
              FileChannel.open(file, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
          return new BufferedOutputStream(Channels.newOutputStream(channel), BUFFER_BYTES) {
            @Override
            public void close() throws IOException {
              if (channel.isOpen()) {
                try (channel) {
                  flush();
                  channel.force(true);
                }
              }
            }
          };
        });
  }

  @Override
  public boolean createIfAbsent(String path, byte[] content) {
    String temporary = path + "." + UUID.randomUUID() + ".tmp";
    return call(
        path,
        () -> {
          try {
            writeNew(temporary, content);
            // Unlike a rename, a link fails if the name is taken.
            Files.createLink(resolve(path), resolve(temporary));
            force(requireNonNull(resolve(path).getParent()));
            return true;
          } catch (FileAlreadyExistsException e) {
            return false;
          } finally {
            Files.deleteIfExists(resolve(temporary));
          }
        });
  }

  private void writeNew(String path, byte[] content) throws IOException {
    try (OutputStream out = create(path)) {
      out.write(content);
    }
  }

  @Override
  public void overwrite(String path, byte[] content) {
    Calls.run(
        this,
        path,
        () -> {
          Files.createDirectories(resolve(path).getParent());
          Files.write(resolve(path), content);
        });
  }

  @Override
  public void replace(String path, byte[] content) {
    String temporary = path + "." + UUID.randomUUID() + ".tmp";
    Calls.run(
        this,
        path,
        () -> {
          writeNew(temporary, content);
          Files.move(resolve(temporary), resolve(path), StandardCopyOption.ATOMIC_MOVE);
        });
  }

  @Override
  public InputStream open(String path, long offset) throws IOException {
    try {
      InputStream in = Files.newInputStream(resolve(path));
      in.skipNBytes(offset);
      return in;
    } catch (NoSuchFileException e) {
      throw new FileNotFoundException("it is gone");
    }
  }

  @Override
  public @Nullable Long size(String path) {
    return exists(path) ? call(path, () -> Files.size(resolve(path))) : null;
  }

  /** Whether it is a pipe or a device, which gives its content only once. */
  public boolean isPipe(String path) {
    return !Files.isRegularFile(resolve(path));
  }

  @Override
  public List<Item> list(String folder) {
    List<Item> items = new ArrayList<>();
    ifPresent(
        folder,
        () -> {
          try (Stream<Path> children = Files.list(resolve(folder))) {
            for (Path child : children.sorted().toList()) {
              ifPresent(folder, () -> items.add(item(child)));
            }
          }
        });
    return items;
  }

  private static Item item(Path path) throws IOException {
    BasicFileAttributes file =
        Files.readAttributes(path, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
    Instant modified = file.lastModifiedTime().toInstant();
    return new Item(path.getFileName().toString(), file.isDirectory(), file.size(), modified);
  }

  @Override
  public boolean exists(String path) {
    return Files.exists(resolve(path));
  }

  @Override
  public boolean isLink(String path) {
    return Files.isSymbolicLink(resolve(path));
  }

  @Override
  public void createFolders(String path) {
    call(path, () -> Files.createDirectories(resolve(path)));
  }

  @Override
  public void createPrivateFolder(String path) {
    call(path, () -> Files.createDirectories(resolve(path).getParent()));
    Set<PosixFilePermission> ownerOnly = PosixFilePermissions.fromString("rwx------");
    if (!ifPresent(
        path,
        () ->
            Files.createDirectory(
                resolve(path), PosixFilePermissions.asFileAttribute(ownerOnly)))) {
      // This fails if another user has put a folder there.
      call(path, () -> Files.setPosixFilePermissions(resolve(path), ownerOnly));
    }
  }

  @Override
  public void createFolderInExisting(String path) {
    ifPresent(path, () -> Files.createDirectory(resolve(path)));
  }

  @Override
  public boolean move(String from, String to) {
    // rename(2) would replace a file or an empty folder.
    if (exists(to)) {
      return false;
    }
    try {
      return ifPresent(
          to, () -> Files.move(resolve(from), resolve(to), StandardCopyOption.ATOMIC_MOVE));
    } catch (TidemarkException e) {
      if (exists(to)) {
        return false;
      }
      throw e;
    }
  }

  @Override
  public void copyIn(Store from, String fromPath, String path) {
    if (!(from instanceof LocalStore)) {
      FolderStore.super.copyIn(from, fromPath, path);
      return;
    }
    Calls.run(this, path, () -> linkOrCopy(Path.of(from.locate(fromPath)), resolve(path)));
  }

  private static void linkOrCopy(Path from, Path copy) throws IOException {
    Files.createDirectories(copy.getParent());
    try {
      // Files never change once written, so a link is as good.
      Files.createLink(copy, from);
    } catch (FileSystemException e) {
      LOG.debug("Copying {}, since it cannot be linked: {}", from, e.getReason());
      force(Files.copy(from, copy));
    }
  }

  @Override
  public void sync(String path) {
    ifPresent(path, () -> force(resolve(path)));
  }

  private static void force(Path path) throws IOException {
    try (FileChannel channel = FileChannel.open(path, StandardOpenOption.READ)) {
      channel.force(true);
    }
  }

  @Override
  public void deleteIfEmpty(String folder) {
    ifPresent(folder, () -> Files.delete(resolve(folder)));
  }

  @Override
  public void delete(String path) {
    if (Files.isDirectory(resolve(path), LinkOption.NOFOLLOW_LINKS)) {
      list(path).forEach(item -> delete(path.isEmpty() ? item.name() : path + "/" + item.name()));
    }
    ifPresent(path, () -> Files.delete(resolve(path)));
  }

  @Override
  public TidemarkException failure(String path, IOException cause) {
    String reason =
        cause instanceof AccessDeniedException
            ? "permission denied"
            : cause instanceof NoSuchFileException
                ? "it or its folder is gone"
                : cause instanceof NotDirectoryException
                        || cause instanceof FileAlreadyExistsException
                    ? "a file is in the way"
                    : cause instanceof FileSystemException onFile
                        ? onFile.getReason()
                        : cause.getMessage();
    return new TidemarkException(
        Failure.Kind.PERMANENT,
        "Cannot use %s: %s. Check the permissions and free space there."
            .formatted(locate(path), reason),
        cause);
  }

  private <T> T call(String path, Calls.Call<T> call) {
    return Calls.call(this, path, call);
  }

  private boolean ifPresent(String path, Calls.Action action) {
    return Calls.unless(OVERTAKEN, this, path, action);
  }
}
