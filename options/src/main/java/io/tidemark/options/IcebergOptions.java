package io.tidemark.options;

import com.fasterxml.jackson.annotation.JsonIgnore;
import org.apache.beam.sdk.options.Description;
import org.jspecify.annotations.Nullable;

/** The catalogue that holds the tables when {@code --output} is an Iceberg namespace. */
public interface IcebergOptions extends OutputOptions {
  @Description(
      "Iceberg's properties of a REST, JDBC or Glue catalogue, such as"
          + " 'type=rest;uri=https://host/api'. --output is then iceberg:NAMESPACE.")
  @JsonIgnore
  @Nullable String getCatalogProperties();

  void setCatalogProperties(String value);

  @Description(
      "A file with more catalogue properties, one on each line. Every worker reads it, so it is the"
          + " place for secrets.")
  @Nullable String getCatalogPropertiesFile();

  void setCatalogPropertiesFile(String value);
}
