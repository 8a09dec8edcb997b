package io.tidemark.transforms.sink;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.store.Store;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * A folder whose subfolders' names start with a number and a dash, such as an entry's or a time's.
 */
public record NumberedFolders(Store store, String root) {
  private static final Pattern NUMBERED = Pattern.compile("(\\d{1,12})-.*");

  public String folder(long number, String suffix) {
    return root + "/" + number + "-" + suffix;
  }

  public List<String> where(Predicate<Long> test) {
    return store.list(root).stream()
        .map(item -> NUMBERED.matcher(item.name()))
        .filter(match -> match.matches() && test.test(Long.valueOf(match.group(1))))
        .map(match -> root + "/" + match.group())
        .toList();
  }

  /** Deletes those whose number is at most this, as far as it can. */
  public void clearUpTo(long last) {
    try {
      where(number -> number <= last).forEach(store::delete);
    } catch (TidemarkException leftForLater) {
      // The commit stands, and the next one tries again.
    }
  }
}
