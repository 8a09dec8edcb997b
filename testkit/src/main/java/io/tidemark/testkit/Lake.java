package io.tidemark.testkit;

import io.tidemark.testkit.google.BigQuery;
import io.tidemark.testkit.google.GoogleStandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** A new, empty place for files on one of the stores. */
public abstract class Lake {
  /** The stores. */
  public enum Kind {
    LOCAL,
    HDFS,
    GCS,
    S3
  }

  private static final AtomicInteger NUMBERS = new AtomicInteger();

  private final String location;
  private final List<String> options;

  Lake(String location, List<String> options) {
    this.location = location;
    this.options = options;
  }

  public String location() {
    return location;
  }

  /** Returns what a command needs, besides the location, to reach it. */
  public List<String> options() {
    return options;
  }

  /** Returns a local folder with the files that are there now. */
  public abstract Path files() throws IOException;

  /**
   * Returns a lake whose name has a space and a percent sign. Local files go under {@code temp}.
   */
  public static Lake on(Kind kind, Path temp) throws IOException {
    String name = "lake %20" + NUMBERS.incrementAndGet();
    return switch (kind) {
      case LOCAL ->
          new Lake(temp.resolve(name).toString(), List.of()) {
            @Override
            public Path files() {
              return temp.resolve(name);
            }
          };
      case HDFS ->
          new Lake(Hdfs.shared().uri() + "/" + name, List.of()) {
            @Override
            public Path files() throws IOException {
              Path copy = Files.createTempDirectory(temp, "copy");
              Hdfs.shared().download("/" + name, copy);
              return copy;
            }
          };
      case S3 -> {
        Path folder = S3Server.shared().bucket().resolve(name);
        yield new Lake("s3://" + S3Server.BUCKET + "/" + name, List.of()) {
          @Override
          public Path files() {
            return folder;
          }
        };
      }
      case GCS -> {
        GoogleStandIn google = GoogleStandIn.shared();
        String bucket = google.storage.newBucket();
        yield new Lake("gs://" + bucket + "/" + name, google.options().subList(0, 1)) {
          @Override
          public Path files() throws IOException {
            Path copy = Files.createTempDirectory(temp, "copy");
            google.storage.download(bucket, name + "/", copy);
            return copy;
          }
        };
      }
    };
  }

  /** Returns a dataset, whose files are an export of its tables. Runs stage under {@code temp}. */
  public static Lake inBigQuery(String dataset, Path temp) throws IOException {
    GoogleStandIn google = GoogleStandIn.shared();
    return new Lake(
        "bigquery:" + BigQuery.PROJECT + "." + dataset,
        List.of(
            google.options().get(0),
            google.options().get(2),
            "--tempLocation=" + temp.resolve("staging"))) {
      @Override
      public Path files() throws IOException {
        Path copy = Files.createTempDirectory(temp, "copy");
        google.bigQuery.export(dataset, copy);
        return copy;
      }
    };
  }
}
