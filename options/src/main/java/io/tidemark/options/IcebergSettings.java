package io.tidemark.options;

import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where Iceberg tables are registered, and how they are laid out.
 *
 * @param catalog null if the output is a location
 * @param formatVersion null to keep each table's, and to create the default
 */
public record IcebergSettings(
    @Nullable CatalogSettings catalog,
    List<PartitionBy> partitionBy,
    @Nullable Integer formatVersion)
    implements Serializable {
  /** Returns null unless the output holds Iceberg tables. */
  public static @Nullable IcebergSettings from(
      IcebergOptions options, @Nullable LayoutOptions layout, Launch launch) {
    CatalogSettings catalog = CatalogSettings.from(options, launch);
    Integer format =
        OptionText.within("icebergFormat", layout == null ? null : layout.getIcebergFormat(), 2, 3);
    if (Locations.scheme(OptionText.required("output", options.getOutput(), "/data/lake"))
        .equals("iceberg")) {
      return new IcebergSettings(catalog, PartitionBy.parseList(layout), format);
    } else if (format != null) {
      throw new BadOptionException("--icebergFormat needs an --output that starts with iceberg:.");
    }
    return null;
  }
}
