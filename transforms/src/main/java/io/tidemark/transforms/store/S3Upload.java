package io.tidemark.transforms.store;

import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.transforms.fault.Background;
import io.tidemark.transforms.fault.Termination;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.CompletedPart;

/**
 * Writes one S3 object. A small one is sent when the stream is closed. A large one goes up in
 * parts, each while the next is being filled, so that at most two parts are in memory.
 *
 * <p>After any failure the upload is aborted, since S3 bills for parts that no listing shows.
 */
final class S3Upload extends OutputStream {
  private static final Logger LOG = LoggerFactory.getLogger(S3Upload.class);
  private static final int FIRST_BUFFER_BYTES = 1 << 16;
  private static final int PART_BYTES = 8 << 20;

  /** An object has at most 10,000 parts, so their size grows. That allows about 400 GB. */
  private static final int PARTS_PER_SIZE = 1000;

  private final S3Client client;
  private final String bucket;
  private final String key;
  private final List<CompletedPart> parts = new ArrayList<>();
  private byte[] buffer = new byte[FIRST_BUFFER_BYTES];
  private int used;
  private int sentParts;
  private @Nullable String uploadId;
  private @Nullable Future<CompletedPart> sending;
  private Termination.Registration onSignal = () -> {};
  private boolean ended;

  S3Upload(S3Client client, String bucket, String key) {
    this.client = client;
    this.bucket = bucket;
    this.key = key;
  }

  /** Returns some bytes as a request's body, without copying them. */
  static RequestBody body(byte[] bytes, int length) {
    return RequestBody.fromContentProvider(
        () -> new ByteArrayInputStream(bytes, 0, length), length, "application/octet-stream");
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    if (ended) {
      throw new IOException("The upload has ended");
    }
    for (int copied = 0; copied < length; ) {
      int partBytes = PART_BYTES * (1 + sentParts / PARTS_PER_SIZE);
      if (used == partBytes) {
        abortingOnFailure(this::sendPart);
        buffer = new byte[PART_BYTES];
        continue;
      } else if (used == buffer.length) {
        buffer = Arrays.copyOf(buffer, Math.min(partBytes, 4 * used));
      }
      int some = Math.min(length - copied, buffer.length - used);
      System.arraycopy(bytes, offset + copied, buffer, used, some);
      used += some;
      copied += some;
    }
  }

  private void sendPart() throws IOException {
    if (uploadId == null) {
      uploadId =
          client.createMultipartUpload(request -> request.bucket(bucket).key(key)).uploadId();
      onSignal = Termination.register(this::abort);
    }
    awaitPart();
    int number = ++sentParts;
    RequestBody body = body(buffer, used);
    used = 0;
    FutureTask<CompletedPart> task =
        new FutureTask<>(
            () ->
                CompletedPart.builder()
                    .partNumber(number)
                    .eTag(
                        client
                            .uploadPart(
                                request ->
                                    request
                                        .bucket(bucket)
                                        .key(key)
                                        .uploadId(uploadId)
                                        .partNumber(number),
                                body)
                            .eTag())
                    .build());
    sending = task;
    Background.start("upload", task);
  }

  private void awaitPart() throws IOException {
    try {
      if (sending != null) {
        parts.add(Uninterruptibles.getUninterruptibly(sending));
      }
    } catch (ExecutionException e) {
      throw new IOException(e.getCause());
    } finally {
      sending = null;
    }
  }

  @Override
  public void close() throws IOException {
    if (ended) {
      return;
    }
    abortingOnFailure(
        () -> {
          if (uploadId == null) {
            client.putObject(request -> request.bucket(bucket).key(key), body(buffer, used));
            return;
          }
          sendPart();
          awaitPart();
          client.completeMultipartUpload(
              request ->
                  request
                      .bucket(bucket)
                      .key(key)
                      .uploadId(uploadId)
                      .multipartUpload(upload -> upload.parts(parts)));
        });
    ended = true;
    onSignal.close();
  }

  private void abortingOnFailure(Calls.Action step) throws IOException {
    try {
      step.run();
    } catch (IOException | SdkException e) {
      ended = true;
      onSignal.close();
      abort();
      throw e instanceof IOException io ? io : new IOException(e);
    }
  }

  private void abort() {
    try {
      if (uploadId != null) {
        client.abortMultipartUpload(request -> request.bucket(bucket).key(key).uploadId(uploadId));
      }
    } catch (SdkException e) {
      LOG.warn("Could not abort the upload of {}: {}", key, e.getMessage());
    }
  }
}
