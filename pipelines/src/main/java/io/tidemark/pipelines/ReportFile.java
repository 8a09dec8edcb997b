package io.tidemark.pipelines;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.OptionText;
import io.tidemark.options.OutputOptions;
import io.tidemark.transforms.factory.RunFactory;
import io.tidemark.transforms.fault.Termination;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.store.Json;
import io.tidemark.transforms.store.LocalStore;
import io.tidemark.transforms.store.Store;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The file that {@code --report} names, if any. */
final class ReportFile {
  private final @Nullable Store file;

  /** Checks the place now, rather than after hours of work. */
  ReportFile(OutputOptions options) {
    String given = OptionText.optional(options.getReport());
    // A template's last step writes the report.
    file =
        (given == null || !Runners.launchOf(options).waits())
            ? null
            : RunFactory.stores(options).at(given);
    if (!(file instanceof LocalStore)) {
      if (file != null && !file.list("").isEmpty()) {
        throw namesDirectory(file);
      }
      return;
    }
    Path path = Path.of(file.locate(""));
    if (Files.isDirectory(path)) {
      throw namesDirectory(file);
    } else if (!Files.isWritable(path)) {
      LocalStore.at(String.valueOf(path.getParent())).requireWritable("");
    }
  }

  private static BadOptionException namesDirectory(Store file) {
    return new BadOptionException(
        "--report must name a file, but " + file.locate("") + " is a directory.");
  }

  void write(Object report) {
    if (file != null) {
      Termination.holdOff(() -> file.overwrite("", Json.write(report)));
    }
  }

  /** The same, where a fault must not hide the one that is being reported. */
  void writeIfPossible(Object report) {
    try {
      write(report);
    } catch (TidemarkException alsoBroken) {
      // The exit code still tells.
    }
  }
}
