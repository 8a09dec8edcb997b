package io.tidemark.transforms.format;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.store.Json;
import java.util.function.Function;

/** Reads stored records of this version and every earlier one. Unknown fields are ignored. */
public final class StoredFormat {
  /** The version that this release writes, of folders and of BigQuery's state alike. */
  public static final int VERSION = 2;

  /** A record that says which version of the format it has. */
  public interface Versioned {
    int formatVersion();
  }

  private record VersionAlone(int formatVersion) implements Versioned {}

  private StoredFormat() {}

  /**
   * Parses a record, and converts it.
   *
   * @param place where it was stored, for messages
   */
  public static <S extends Versioned, T> T parse(
      byte[] content, String place, Class<S> type, Function<S, T> convert) {
    S stored;
    try {
      stored = Json.parse(content, place, type);
    } catch (TidemarkException e) {
      // A newer version may have another shape.
      requireKnown(Json.parse(content, place, VersionAlone.class), place);
      throw e;
    }
    requireKnown(stored, place);
    try {
      return convert.apply(stored);
    } catch (RuntimeException e) {
      throw Json.damaged(place, "a field is missing or has an unknown value", e);
    }
  }

  private static void requireKnown(Versioned stored, String place) {
    if (stored.formatVersion() > VERSION) {
      throw new TidemarkException(
          "%s has format version %s, which a newer release of Tidemark wrote. This release reads up to version %s, so upgrade Tidemark."
              .formatted(place, stored.formatVersion(), VERSION));
    }
  }
}
