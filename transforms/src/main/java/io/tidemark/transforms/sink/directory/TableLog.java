package io.tidemark.transforms.sink.directory;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.store.Store;
import java.nio.ByteBuffer;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A table's numbered entries. Creating the next one is what commits. */
final class TableLog {
  private static final Pattern ENTRY = Pattern.compile("\\d{12}\\.json");

  /** These are enough to see what the latest commits did. */
  private static final int WHOLE_ENTRIES = 64;

  private record Parsed(ByteBuffer content, Manifest manifest) {}

  /**
   * Each step of a run reads the last entry again, and that of a large table lists thousands of
   * files.
   */
  private static volatile @Nullable Parsed lastParsed;

  private final Store store;
  private final String folder;

  TableLog(Store store, String folder) {
    this.store = store;
    this.folder = folder;
  }

  /** Returns the number of the last entry, or 0. */
  long last() {
    return store.list(folder).stream()
        .map(Store.Item::name)
        .filter(ENTRY.asMatchPredicate())
        .mapToLong(name -> Long.parseLong(name.substring(0, name.indexOf('.'))))
        .max()
        .orElse(0);
  }

  @Nullable Manifest read(long entry) {
    byte[] content = entry == 0 ? null : store.read(path(entry));
    if (content == null) {
      return null;
    }
    Parsed parsed = lastParsed;
    if (parsed == null || !parsed.content.equals(ByteBuffer.wrap(content))) {
      parsed =
          new Parsed(
              ByteBuffer.wrap(content), StoredManifest.parse(content, store.locate(path(entry))));
      lastParsed = parsed;
    }
    return parsed.manifest;
  }

  /** Creates the entry unless its number is taken, and returns the one that has the number. */
  Manifest append(Manifest manifest) {
    try {
      if (store.createIfAbsent(path(manifest.entry()), StoredManifest.write(manifest))) {
        return manifest;
      }
    } catch (TidemarkException unknownOutcome) {
      if (read(manifest.entry()) == null) {
        throw unknownOutcome;
      }
    }
    return requireNonNull(read(manifest.entry()));
  }

  /**
   * Takes the list of files out of the entry that has just grown old, or the log would grow with
   * the square of the runs. The entry itself stays, since its number must never be free again.
   */
  void thinBefore(long last) {
    try {
      Manifest old = last > WHOLE_ENTRIES ? read(last - WHOLE_ENTRIES) : null;
      if (old != null && !old.files().isEmpty()) {
        store.replace(path(old.entry()), StoredManifest.write(old.withoutFiles()));
      }
    } catch (TidemarkException onlyTakesRoom) {
      // The commit stands.
    }
  }

  private String path(long entry) {
    return folder + "/" + number(entry) + ".json";
  }

  /** Returns an entry's number in a form that sorts as text. */
  static String number(long entry) {
    return String.format(Locale.ROOT, "%012d", entry);
  }
}
