package io.tidemark.transforms.sink.directory;

import io.tidemark.transforms.fault.BestEffort;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.store.Store;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The files that commits have taken out of a table, in one folder for each commit.
 *
 * <p>Files stay until the next commit, so that the last one can be undone. Files that hold rows
 * which exist nowhere else stay for a day. Nothing stays longer than that.
 */
record Trash(Store store, String root) {
  private static final Duration LONGEST = Duration.ofDays(1);

  /** Ends the name of a folder that stays only until the next commit. */
  private static final String BRIEF = "-brief";

  private static final Pattern NAME = Pattern.compile("(\\d{1,12})-(\\d{1,12})(" + BRIEF + ")?");

  /** Returns the folder for the files that a commit removes. */
  String folderOf(Manifest manifest) {
    long second = Instant.parse(manifest.committedAt()).getEpochSecond();
    String suffix = manifest.publication().keepsRemoved() ? "" : BRIEF;
    return root + "/" + second + "-" + manifest.entry() + suffix;
  }

  /** Returns where each file lies, by name. */
  Map<String, String> locations() {
    Map<String, String> locations = new HashMap<>();
    for (String path : store.sizesBelow(root).keySet()) {
      locations.put(DataFile.nameOf(path), store.locate(root + "/" + path));
    }
    return locations;
  }

  /** Deletes what has expired, as far as it can. */
  void clear(long lastEntry) {
    BestEffort.run("empty the trash", () -> deleteExpired(lastEntry));
  }

  private void deleteExpired(long lastEntry) {
    long oldest = Instant.now().minus(LONGEST).getEpochSecond();
    for (Store.Item folder : store.list(root)) {
      Matcher name = NAME.matcher(folder.name());
      if (name.matches()) {
        boolean superseded = name.group(3) != null && Long.parseLong(name.group(2)) < lastEntry;
        if (superseded || Long.parseLong(name.group(1)) <= oldest) {
          store.delete(root + "/" + folder.name());
        }
      }
    }
  }
}
