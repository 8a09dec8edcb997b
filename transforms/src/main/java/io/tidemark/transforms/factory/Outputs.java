package io.tidemark.transforms.factory;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.BigQueryOptions;
import io.tidemark.options.BigQuerySettings;
import io.tidemark.options.Locations;
import io.tidemark.options.OptionText;
import io.tidemark.transforms.google.GoogleAccess;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.sink.bigquery.BigQueryOutput;
import io.tidemark.transforms.sink.directory.DirectoryOutput;
import io.tidemark.transforms.sink.iceberg.IcebergOutput;
import io.tidemark.transforms.store.Stores;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Chooses the kind of output by the scheme of its location. Nothing is opened yet. */
public final class Outputs {
  private Outputs() {}

  /** Returns a directory on the store that its scheme names. */
  public static Output directory(String location, Stores stores) {
    return new DirectoryOutput(stores, stores.at(location));
  }

  /** Returns the tables of files at a location: Iceberg's, or plain folders. */
  public static Output files(String location, Stores stores) {
    if (!Locations.scheme(location).equals("iceberg")) {
      return directory(location, stores);
    }
    return new IcebergOutput(
        stores,
        stores.at(
            OptionText.required("output", Locations.filesOf(location), "iceberg:/data/lake")));
  }

  /** Returns the output of a command with no source. Its stores can open {@code others} too. */
  public static Output of(
      BigQueryOptions options, Consumer<String> progress, @Nullable String... others) {
    BigQuerySettings dataset = BigQuerySettings.from(options, null);
    Stores stores = RunFactory.stores(options, others);
    return dataset == null
        ? files(requireNonNull(OptionText.optional(options.getOutput())), stores)
        : new BigQueryOutput(
            dataset, stores, GoogleAccess.of(options), Run.newId(), /* writes= */ false, progress);
  }

  static Output of(Run run, @Nullable GoogleAccess google) {
    return switch (Locations.scheme(run.settings().output())) {
      case "bigquery" ->
          new BigQueryOutput(
              requireNonNull(run.settings().bigQuery()),
              run.stores(),
              requireNonNull(google),
              run.id(),
              run.purpose() == Purpose.EXTRACT,
              line -> run.listener().waiting(line));
      default -> files(run.settings().output(), run.stores());
    };
  }
}
