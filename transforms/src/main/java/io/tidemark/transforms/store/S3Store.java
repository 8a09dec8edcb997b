package io.tidemark.transforms.store;

import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Lists;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Parallel;
import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.fault.TidemarkException;
import java.io.FileNotFoundException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.ResponseInputStream;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.DeleteObjectsResponse;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Response;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;
import software.amazon.awssdk.services.s3.model.ObjectIdentifier;
import software.amazon.awssdk.services.s3.model.S3Error;
import software.amazon.awssdk.services.s3.model.S3Exception;
import software.amazon.awssdk.services.s3.model.S3Object;

/** A prefix in an S3 bucket. The SDK retries each request a few times by itself. */
record S3Store(RemoteRoot root, AwsAccess access) implements ObjectStore {
  private static final String EXAMPLE = "s3://bucket/lake";
  private static final int CONFLICT = 409;
  private static final int PRECONDITION_FAILED = 412;
  private static final int BEYOND_THE_END = 416;
  private static final int MAX_KEYS_PER_DELETE = 1000;
  private static final long MAX_COPY_BYTES = 5_000_000_000L;
  private static final int COPIES_AT_ONCE = 16;

  /** Two conditional writes that overlap can both be told to try again. */
  private static final Retry WHILE_IN_CONFLICT = Retry.doubling(6, Duration.ofMillis(50));

  /** The buckets that this process has seen to honour a conditional write. */
  private static final Set<List<Object>> CHECKED = ConcurrentHashMap.newKeySet();

  static Store at(String location, AwsAccess access) {
    return new S3Store(RemoteRoot.parseBucket(location, EXAMPLE), access);
  }

  private S3Client client() {
    return access.client();
  }

  private String bucket() {
    return root.authority();
  }

  private <T> T call(String path, Supplier<T> request) {
    try {
      return request.get();
    } catch (SdkException e) {
      throw failure(path, new IOException(e));
    }
  }

  @Override
  public String locate(String path) {
    return root.locate(path);
  }

  @Override
  public void requireWritable(String folder) {
    // Only a write shows the right to write, and a run's first one comes before it reads a row.
    call(
        folder,
        () ->
            client()
                .listObjectsV2(
                    request -> request.bucket(bucket()).prefix(root.prefix(folder)).maxKeys(1)));
  }

  @Override
  public OutputStream create(String path) {
    return new S3Upload(client(), bucket(), root.resolve(path));
  }

  @Override
  public boolean createIfAbsent(String path, byte[] content) {
    requireConditionalWrites(path);
    return putIfAbsent(path, content);
  }

  /** Some servers ignore the condition, and two runs could then both commit. */
  private void requireConditionalWrites(String beside) {
    List<Object> server = List.of(access, bucket());
    if (CHECKED.contains(server)) {
      return;
    }
    String probe = beside + ".probe-" + UUID.randomUUID();
    // The first answer proves nothing, because a request whose reply was lost is sent again.
    putIfAbsent(probe, new byte[0]);
    boolean overwritten = putIfAbsent(probe, new byte[0]);
    deleteEach(List.of(probe));
    if (overwritten) {
      throw new TidemarkException(
          "The server of %s ignores If-None-Match, so two runs could overwrite each other's commits. Nothing was committed. Use a server that supports conditional writes."
              .formatted(locate("")));
    }
    CHECKED.add(server);
  }

  private boolean putIfAbsent(String path, byte[] content) {
    return WHILE_IN_CONFLICT.on(
        e -> statusOf(e) == CONFLICT,
        () ->
            call(
                path,
                () -> {
                  try {
                    client()
                        .putObject(
                            request ->
                                request.bucket(bucket()).key(root.resolve(path)).ifNoneMatch("*"),
                            S3Upload.body(content, content.length));
                    return true;
                  } catch (S3Exception e) {
                    if (e.statusCode() != PRECONDITION_FAILED) {
                      throw e;
                    }
                    return false;
                  }
                }));
  }

  @Override
  public void overwrite(String path, byte[] content) {
    call(
        path,
        () ->
            client()
                .putObject(
                    request -> request.bucket(bucket()).key(root.resolve(path)),
                    S3Upload.body(content, content.length)));
  }

  @Override
  public InputStream open(String path, long offset) throws IOException {
    ResponseInputStream<GetObjectResponse> response;
    try {
      response =
          client()
              .getObject(
                  request ->
                      request
                          .bucket(bucket())
                          .key(root.resolve(path))
                          .range(offset == 0 ? null : "bytes=" + offset + "-"));
    } catch (NoSuchKeyException e) {
      throw new FileNotFoundException(locate(path));
    } catch (SdkException e) {
      if (statusOf(e) == BEYOND_THE_END) {
        return InputStream.nullInputStream();
      }
      throw new IOException(e);
    }
    return new FilterInputStream(response) {
      /** Closing alone would first download the rest of the object. */
      @Override
      public void close() throws IOException {
        try (response) {
          if (response.read() >= 0) {
            response.abort();
          }
        }
      }
    };
  }

  @Override
  public @Nullable Long size(String path) {
    String key = root.resolve(path);
    try {
      return key.isEmpty()
          ? null
          : client().headObject(request -> request.bucket(bucket()).key(key)).contentLength();
    } catch (NoSuchKeyException e) {
      return null;
    } catch (SdkException e) {
      throw failure(path, new IOException(e));
    }
  }

  @Override
  public List<Item> list(String folder) {
    int start = root.prefix(folder).length();
    List<Item> items = new ArrayList<>();
    for (ListObjectsV2Response page : pages(folder, "/")) {
      page.commonPrefixes()
          .forEach(
              below ->
                  items.add(
                      new Item(
                          below.prefix().substring(start, below.prefix().length() - 1),
                          true,
                          0,
                          Instant.EPOCH)));
      page.contents()
          .forEach(
              object ->
                  items.add(
                      new Item(
                          object.key().substring(start),
                          false,
                          object.size(),
                          object.lastModified())));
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
    int start = root.prefix(folder).length();
    return objectsBelow(folder)
        .filter(object -> !object.key().endsWith("/"))
        .collect(Collectors.toMap(object -> object.key().substring(start), S3Object::size));
  }

  private Stream<S3Object> objectsBelow(String folder) {
    return pages(folder, null).stream().flatMap(page -> page.contents().stream());
  }

  private List<ListObjectsV2Response> pages(String folder, @Nullable String delimiter) {
    return call(
        folder,
        () ->
            client()
                .listObjectsV2Paginator(
                    request ->
                        request.bucket(bucket()).prefix(root.prefix(folder)).delimiter(delimiter))
                .stream()
                .toList());
  }

  /** The server copies by itself where it can. */
  @Override
  public void copyIn(Store from, String fromPath, String path) {
    if (from instanceof S3Store other
        && requireNonNullElse(other.size(fromPath), 0L) <= MAX_COPY_BYTES) {
      call(
          path,
          () ->
              client()
                  .copyObject(
                      request ->
                          request
                              .sourceBucket(other.bucket())
                              .sourceKey(other.root.resolve(fromPath))
                              .destinationBucket(bucket())
                              .destinationKey(root.resolve(path))));
    } else {
      ObjectStore.super.copyIn(from, fromPath, path);
    }
  }

  @Override
  public void moveEach(Map<String, String> fromTo) {
    Parallel.map(
        fromTo.entrySet(),
        COPIES_AT_ONCE,
        move -> {
          try {
            copyIn(this, move.getKey(), move.getValue());
          } catch (TidemarkException e) {
            // Another process has usually moved it.
            if (exists(move.getKey())) {
              throw e;
            }
          }
          return move;
        });
    deleteEach(List.copyOf(fromTo.keySet()));
  }

  @Override
  public void deleteEach(List<String> paths) {
    deleteKeys(paths.stream().map(root::resolve).toList());
  }

  @Override
  public void delete(String path) {
    List<String> below = objectsBelow(path).map(S3Object::key).toList();
    deleteKeys(below.isEmpty() ? List.of(root.resolve(path)) : below);
  }

  private void deleteKeys(List<String> keys) {
    for (List<String> some : Lists.partition(keys, MAX_KEYS_PER_DELETE)) {
      List<ObjectIdentifier> objects =
          some.stream().map(key -> ObjectIdentifier.builder().key(key).build()).toList();
      DeleteObjectsResponse reply =
          call(
              "",
              () ->
                  client()
                      .deleteObjects(
                          request ->
                              request
                                  .bucket(bucket())
                                  .delete(delete -> delete.objects(objects).quiet(true))));
      // The request succeeds even if some of its keys fail.
      if (!reply.errors().isEmpty()) {
        S3Error error = reply.errors().get(0);
        throw new TidemarkException(
            "Cannot delete s3://%s/%s: %s.".formatted(bucket(), error.key(), error.message()));
      }
    }
  }

  /** Returns the HTTP status behind an error, or 0 if the server did not answer. */
  private static int statusOf(Throwable error) {
    return Failure.causes(error)
        .filter(S3Exception.class::isInstance)
        .mapToInt(cause -> ((S3Exception) cause).statusCode())
        .findFirst()
        .orElse(0);
  }

  @Override
  public TidemarkException failure(String path, IOException cause) {
    int status = statusOf(cause);
    if (String.valueOf(cause.getMessage()).contains("Unable to load credentials")) {
      return new TidemarkException(
          Failure.Kind.PERMANENT,
          "No AWS credentials were found for %s. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give this machine a profile or a role."
              .formatted(locate(path)),
          cause);
    }
    String advice =
        switch (status) {
          case 0 ->
              access.endpoint() == null
                  ? ""
                  : " Check that a server answers at " + access.endpoint() + ".";
          case 403 ->
              " Check the AWS credentials. They need s3:ListBucket, s3:GetObject, s3:PutObject,"
                  + " s3:DeleteObject and s3:AbortMultipartUpload.";
          case 404 -> " Check the bucket's name.";
          case 501 -> " The server must support conditional writes.";
          default -> "";
        };
    boolean isTransient =
        (status == 0 && !(cause instanceof FileNotFoundException))
            || status == 408
            || status == 429
            || (status >= 500 && status != 501);
    return new TidemarkException(
        isTransient ? Failure.Kind.TRANSIENT : Failure.Kind.PERMANENT,
        "Cannot use %s: %s.%s"
            .formatted(
                locate(path),
                Failure.innermostLine(cause).replaceFirst("\\.? ?\\((Service: |SDK Attempt).*", ""),
                advice),
        cause);
  }
}
