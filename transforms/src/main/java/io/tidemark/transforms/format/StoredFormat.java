package io.tidemark.transforms.format;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.store.Json;
import java.util.function.Function;

/**
 * Reads stored records. Every earlier version can be read, and fields that are not known are
 * ignored.
 */
public final class StoredFormat {
  /** The version that this release writes, of folders and of BigQuery's state alike. */
  public static final int VERSION = 2;

  private record Versioned(int formatVersion) {}

  private StoredFormat() {}

  /**
   * Parses a record, and converts it.
   *
   * @param place where it was stored, for messages
   */
  public static <S, T> T parse(
      byte[] content, String place, Class<S> type, Function<S, T> convert) {
    int version = Json.parse(content, place, Versioned.class).formatVersion();
    if (version > VERSION) {
      throw new TidemarkException(
          "%s has format version %s, which a newer release of Tidemark wrote. This release reads up to version %s, so upgrade Tidemark."
              .formatted(place, version, VERSION));
    }
    S stored = Json.parse(content, place, type);
    try {
      return convert.apply(stored);
    } catch (RuntimeException e) {
      throw Json.damaged(place, "a field is missing or has an unknown value", e);
    }
  }
}
