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
  public static final Stores LOCAL = new Stores(null, null);

  private final @Nullable HadoopAccess hadoop;
  private final @Nullable GoogleAccess google;

  private Stores(@Nullable HadoopAccess hadoop, @Nullable GoogleAccess google) {
    this.hadoop = hadoop;
    this.google = google;
  }

  /** Returns stores for the given locations. Only the libraries that those need are loaded. */
  public static Stores of(Collection<String> locations, Supplier<GoogleAccess> google) {
    Set<String> schemes = locations.stream().map(Locations::scheme).collect(Collectors.toSet());
    return new Stores(
        schemes.contains("hdfs") ? HadoopAccess.ofThisProcess() : null,
        schemes.contains("gs") ? google.get() : null);
  }

  /** Returns the store at a directory or URI, without touching it. */
  public Store at(String location) {
    String scheme = Locations.scheme(location);
    return switch (scheme) {
      case "file" -> LocalStore.at(location);
      case "hdfs" -> HdfsStore.at(location, requireNonNull(hadoop, location));
      case "gs" -> GcsStore.at(location, requireNonNull(google, location));
      default ->
          throw new BadOptionException(
              scheme.equals("bigquery")
                  ? location
                      + " is a dataset, but files are needed here. snapshot and compact work on"
                      + " directories."
                  : "Cannot keep files at a %s: location, for which Tidemark has no safe commit. Give a local directory, hdfs:// or gs://."
                      .formatted(scheme));
    };
  }
}
