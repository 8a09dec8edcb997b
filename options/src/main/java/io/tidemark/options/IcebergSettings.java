package io.tidemark.options;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * Where Iceberg tables are registered, and how they are laid out.
 *
 * @param catalog null if the output is a location
 */
public record IcebergSettings(@Nullable CatalogSettings catalog) implements Serializable {
  /** Returns null unless the output holds Iceberg tables. */
  public static @Nullable IcebergSettings from(IcebergOptions options, Launch launch) {
    CatalogSettings catalog = CatalogSettings.from(options, launch);
    String output = OptionText.required("output", options.getOutput(), "/data/lake");
    return Locations.scheme(output).equals("iceberg") ? new IcebergSettings(catalog) : null;
  }
}
