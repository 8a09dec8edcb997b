package io.tidemark.transforms.store;

import io.tidemark.options.BadOptionException;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.UUID;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Options;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.PathIsNotEmptyDirectoryException;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.ipc.RemoteException;
import org.apache.hadoop.security.AccessControlException;
import org.jspecify.annotations.Nullable;

/** A directory on HDFS. It keeps to the API of Hadoop 3.3.4, which Spark 3.5 supplies. */
record HdfsStore(RemoteRoot root, HadoopAccess access) implements FolderStore {
  static final String EXAMPLE = "hdfs://namenode:8020/lake";

  private static final int BUFFER_BYTES = 1 << 16;

  /** The NameNode lists this many files in one step, unless dfs.ls.limit was changed. */
  private static final int FILES_PER_LISTING = 1000;

  /** The errors of a call when another process got there first. */
  private static final List<Class<? extends IOException>> OVERTAKEN =
      List.of(
          FileNotFoundException.class,
          FileAlreadyExistsException.class,
          PathIsNotEmptyDirectoryException.class);

  static Store at(String location, HadoopAccess access) {
    RemoteRoot root = RemoteRoot.parse(location, EXAMPLE);
    if (root.resolve("").contains(":")) {
      throw new BadOptionException(
          "%s is not a usable location: HDFS allows no colon in a name.".formatted(location));
    }
    return new HdfsStore(
        root.authority().isEmpty()
            ? new RemoteRoot(root.scheme(), access.defaultAuthority(location), root.names())
            : root,
        access);
  }

  private DistributedFileSystem hdfs() throws IOException {
    return access.client(root.authority());
  }

  private Path resolve(String path) {
    return new Path(null, null, "/" + root.resolve(path));
  }

  @Override
  public String locate(String path) {
    return root.locate(path);
  }

  @Override
  public void requireWritable(String folder) {
    Calls.run(
        this,
        folder,
        () -> {
          Path nearest = resolve(folder);
          while (!hdfs().exists(nearest)) {
            nearest = nearest.getParent();
          }
          if (!hdfs().getFileStatus(nearest).isDirectory()) {
            throw new IOException(nearest + " is not a directory");
          }
          hdfs().access(nearest, FsAction.WRITE_EXECUTE);
        });
  }

  @Override
  public OutputStream create(String path) {
    return Calls.call(this, path, () -> start(path, CreateFlag.CREATE));
  }

  private OutputStream start(String path, CreateFlag whenPresent) throws IOException {
    Path file = resolve(path);
    // Without SYNC_BLOCK, a closed file may be only in the DataNodes' memory.
    EnumSet<CreateFlag> flags = EnumSet.of(CreateFlag.CREATE, CreateFlag.SYNC_BLOCK, whenPresent);
    short replication = hdfs().getDefaultReplication(file);
    long blockBytes = hdfs().getDefaultBlockSize(file);
    FsPermission permission = FsPermission.getFileDefault();
    return hdfs()
        .create(file, permission, flags, BUFFER_BYTES, replication, blockBytes, null, null);
  }

  @Override
  public boolean createIfAbsent(String path, byte[] content) {
    // A file shows, empty, from the moment it is created.
    String temporary = path + "." + UUID.randomUUID() + ".tmp";
    boolean created = false;
    try {
      overwrite(temporary, content);
      created =
          Calls.unless(
              List.of(FileAlreadyExistsException.class), this, path, () -> rename(temporary, path));
      return created;
    } finally {
      if (!created) {
        delete(temporary);
      }
    }
  }

  @Override
  public void overwrite(String path, byte[] content) {
    try (OutputStream out = start(path, CreateFlag.OVERWRITE)) {
      out.write(content);
    } catch (IOException e) {
      throw failure(path, e);
    }
  }

  @Override
  public void replace(String path, byte[] content) {
    String temporary = path + "." + UUID.randomUUID() + ".tmp";
    overwrite(temporary, content);
    Calls.run(
        this,
        path,
        () -> hdfs().rename(resolve(temporary), resolve(path), Options.Rename.OVERWRITE));
  }

  @Override
  public InputStream open(String path, long offset) throws IOException {
    FSDataInputStream in = hdfs().open(resolve(path), BUFFER_BYTES);
    in.seek(offset);
    return in;
  }

  @Override
  public @Nullable Long size(String path) {
    return Calls.ifExists(this, path, () -> hdfs().getFileStatus(resolve(path)).getLen());
  }

  @Override
  public List<Item> list(String folder) {
    List<Item> items = new ArrayList<>();
    ifPresent(
        folder,
        () -> {
          for (FileStatus each : hdfs().listStatus(resolve(folder))) {
            // The listing of a file is that file.
            if (each.getPath().depth() > resolve(folder).depth()) {
              Instant modified = Instant.ofEpochMilli(each.getModificationTime());
              String name = each.getPath().getName();
              items.add(new Item(name, each.isDirectory(), each.getLen(), modified));
            }
          }
        });
    return items;
  }

  @Override
  public void createFolders(String path) {
    Calls.run(this, path, () -> hdfs().mkdirs(resolve(path)));
  }

  @Override
  public void createPrivateFolder(String path) {
    Calls.run(
        this,
        path,
        () -> {
          hdfs().mkdirs(resolve(path).getParent());
          hdfs().mkdir(resolve(path), new FsPermission("700"));
        });
  }

  @Override
  public void createFolderInExisting(String path) {
    ifPresent(path, () -> hdfs().mkdir(resolve(path), FsPermission.getDirDefault()));
  }

  @Override
  public boolean move(String from, String to) {
    return ifPresent(to, () -> rename(from, to));
  }

  /** The plain rename would move a folder into an existing one. */
  private void rename(String from, String to) throws IOException {
    hdfs().rename(resolve(from), resolve(to), Options.Rename.NONE);
  }

  @Override
  public Duration listingTime(int files) {
    return files < FILES_PER_LISTING ? Duration.ZERO : FolderStore.super.listingTime(files);
  }

  @Override
  public void sync(String path) {
    // The NameNode has logged a change before it answers.
  }

  @Override
  public void deleteIfEmpty(String folder) {
    ifPresent(folder, () -> hdfs().delete(resolve(folder), false));
  }

  @Override
  public void delete(String path) {
    Calls.run(this, path, () -> hdfs().delete(resolve(path), true));
  }

  private boolean ifPresent(String path, Calls.Action action) {
    return Calls.unless(
        OVERTAKEN,
        this,
        path,
        () -> {
          try {
            action.run();
          } catch (RemoteException e) {
            throw e.unwrapRemoteException();
          }
        });
  }

  @Override
  public TidemarkException failure(String path, IOException cause) {
    String reason = Failure.innermostLine(cause);
    if (causedBy(cause, AccessControlException.class)) {
      String advice =
          reason.contains("Permission denied")
              ? "Grant it, or run as another user."
              : "Log in with kinit, and check HADOOP_CONF_DIR.";
      String message = "HDFS denied access to %s: %s. %s".formatted(locate(path), reason, advice);
      return new TidemarkException(Failure.Kind.PERMANENT, message, cause);
    }
    boolean unknownHost = causedBy(cause, UnknownHostException.class);
    if (unknownHost
        || causedBy(cause, SocketException.class)
        || causedBy(cause, SocketTimeoutException.class)) {
      return new TidemarkException(
          Failure.Kind.TRANSIENT,
          "Cannot reach HDFS at %s: %s. Check the NameNode's host and port or, for a name service, HADOOP_CONF_DIR."
              .formatted(root.authority(), unknownHost ? "unknown host " + reason : reason),
          cause);
    }
    return new TidemarkException(
        Failure.Kind.PERMANENT, "Cannot use %s: %s.".formatted(locate(path), reason), cause);
  }

  private static boolean causedBy(IOException error, Class<? extends IOException> type) {
    return Failure.causes(error).anyMatch(type::isInstance);
  }
}
