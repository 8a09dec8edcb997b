package io.tidemark.transforms.store;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.Locations;
import io.tidemark.transforms.google.GoogleAccess;
import java.io.Serializable;
import java.util.Collection;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Opens the store at a location. It holds the settings that this needs, and is sent to every
 * worker.
 */
public final class Stores implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Opens local directories only. */
  public static final Stores LOCAL = new Stores(null, null, null);

  private final @Nullable HadoopAccess hadoop;
  private final @Nullable GoogleAccess google;
  private final @Nullable AwsAccess aws;

  private Stores(
      @Nullable HadoopAccess hadoop, @Nullable GoogleAccess google, @Nullable AwsAccess aws) {
    this.aws = aws;
    this.hadoop = hadoop;
    this.google = google;
  }

  /** Returns stores for the given locations. Only the libraries that those need are loaded. */
  public static Stores of(Collection<String> locations, Supplier<GoogleAccess> google) {
    Set<String> schemes =
        locations.stream()
            .map(Locations::filesOf)
            .map(Locations::scheme)
            .collect(Collectors.toSet());
    return new Stores(
        schemes.contains("hdfs") ? HadoopAccess.ofThisProcess() : null,
        schemes.contains("gs") ? google.get() : null,
        schemes.contains("s3") ? AwsAccess.ofThisProcess() : null);
  }

  /** Returns the store at a directory or URI, without touching it. */
  public Store at(String location) {
    String scheme = Locations.scheme(location);
    return switch (scheme) {
      case "file" -> LocalStore.at(location);
      case "hdfs" -> HdfsStore.at(location, requireNonNull(hadoop, location));
      case "gs" -> GcsStore.at(location, requireNonNull(google, location));
      case "s3" -> S3Store.at(location, requireNonNull(aws, location));
      case "iceberg" ->
          throw new BadOptionException(
              location + "  holds Iceberg tables, but a directory of plain files is needed here.");
      case "s3a", "s3n" ->
          throw new BadOptionException(
              "Write %s with s3://. Its settings are the AWS SDK's, and not Hadoop's."
                  .formatted(location));
      default ->
          throw new BadOptionException(
              scheme.equals("bigquery")
                  ? location
                      + " is a dataset, but files are needed here. snapshot and compact work on"
                      + " directories."
                  : "Cannot keep files at a %s: location, for which Tidemark has no safe commit. Give a local directory, hdfs://, gs:// or s3://."
                      .formatted(scheme));
    };
  }
}
