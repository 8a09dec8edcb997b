package io.tidemark.transforms.store;

import io.tidemark.transforms.fault.TidemarkException;
import java.time.Duration;
import java.time.Instant;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This process's temporary folder. It holds the user's rows, so other users must not see into it.
 */
public final class Scratch {
  private static final Logger LOG = LoggerFactory.getLogger(Scratch.class);
  private static final Pattern NAME = Pattern.compile("tidemark-spill-(\\d{1,18})-[\\w-]{36}");

  /** Its process may be alive in another container. */
  private static final Duration EXPIRY = Duration.ofDays(3);

  private static @Nullable FolderStore store;

  private Scratch() {}

  public static synchronized FolderStore store() {
    if (store == null) {
      FolderStore temporary = LocalStore.at(System.getProperty("java.io.tmpdir"));
      try {
        clearWhatCrashesLeft(temporary);
      } catch (TidemarkException e) {
        LOG.warn("Could not look for temporary files of crashed runs: {}", e.getMessage());
      }
      String folder = "tidemark-spill-" + ProcessHandle.current().pid() + "-" + UUID.randomUUID();
      temporary.createPrivateFolder(folder);
      Runtime.getRuntime().addShutdownHook(new Thread(() -> temporary.delete(folder)));
      store = LocalStore.at(temporary.locate(folder));
    }
    return store;
  }

  private static void clearWhatCrashesLeft(Store temporary) {
    for (Store.Item item : temporary.list("")) {
      Matcher name = NAME.matcher(item.name());
      try {
        if (name.matches()
            && item.modified().isBefore(Instant.now().minus(EXPIRY))
            && ProcessHandle.of(Long.parseLong(name.group(1))).isEmpty()) {
          temporary.delete(item.name());
        }
      } catch (TidemarkException e) {
        LOG.warn("Could not delete a folder, which may be another user's: {}", e.getMessage());
      }
    }
  }
}
