package io.tidemark.options;

import java.io.Serializable;

/** Everything that an extraction needs to know, validated. */
public record ExtractSettings(
    ConnectionSettings connection,
    TableSettings tables,
    ChangeSettings changes,
    LoadSettings load,
    String output)
    implements Serializable {

  /** Validates the options, or throws {@link BadOptionException}. */
  public static ExtractSettings from(ExtractOptions options) {
    return new ExtractSettings(
        ConnectionSettings.from(options),
        TableSettings.from(options),
        ChangeSettings.from(options),
        LoadSettings.from(options),
        OptionText.required("output", options.getOutput(), "/data/lake"));
  }
}
