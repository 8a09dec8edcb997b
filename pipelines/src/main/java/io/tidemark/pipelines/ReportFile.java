package io.tidemark.pipelines;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.OptionText;
import io.tidemark.options.OutputOptions;
import io.tidemark.transforms.store.Json;
import io.tidemark.transforms.store.Store;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The file that {@code --report} names, if any. */
final class ReportFile {
  private final @Nullable Path path;

  /** Checks the place now, rather than after hours of work. */
  ReportFile(OutputOptions options) {
    String given = OptionText.optional(options.getReport());
    path = given == null ? null : Path.of(Store.at(given).locate(""));
    if (path != null) {
      if (Files.isDirectory(path)) {
        throw new BadOptionException("--report must name a file, but " + path + " is a directory.");
      }
      if (!Files.isWritable(path)) {
        Store.at(String.valueOf(path.getParent())).requireWritable("");
      }
    }
  }

  void write(Object report) {
    if (path == null) {
      return;
    }
    try {
      Files.createDirectories(path.getParent());
      Files.write(path, Json.write(report));
    } catch (IOException e) {
      throw Store.at(path.toString()).failure("", e);
    }
  }
}
