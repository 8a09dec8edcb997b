package io.tidemark.options;

import static java.util.Objects.requireNonNullElse;

import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A namespace of an Iceberg catalogue, and how to reach it. See {@link IcebergOptions}.
 *
 * @param properties those that are no secret
 * @param file where more properties are, or null
 */
public record CatalogSettings(
    List<String> namespace,
    Map<String, String> properties,
    Passwords secrets,
    @Nullable String file)
    implements Serializable {
  private static final String OPTION = "catalogProperties";

  /** The kinds of catalogue, by the simple name of Iceberg's class for each. */
  private static final Map<String, String> TYPES =
      Map.of("RESTCatalog", "rest", "JdbcCatalog", "jdbc", "GlueCatalog", "glue");

  /**
   * Returns null if the output is not in a catalogue. No message here repeats a property's value.
   */
  public static @Nullable CatalogSettings from(IcebergOptions options, Launch launch) {
    String text = OptionText.optional(options.getCatalogProperties());
    String file = OptionText.optional(options.getCatalogPropertiesFile());
    if (text == null && file == null) {
      return null;
    }
    String output = OptionText.required("output", options.getOutput(), "iceberg:sales");
    if (!output.matches("(?i:iceberg):[^./:]+(\\.[^./:]+)*")) {
      throw new BadOptionException(
          "With a catalogue, --output must name a namespace, such as iceberg:sales. Where its files"
              + " lie is the catalogue's property warehouse.");
    }
    Map<String, String> properties = parse(OPTION, text, ";");
    Map<String, String> secrets = new TreeMap<>(properties);
    secrets.keySet().removeIf(name -> !isSecret(name));
    properties.keySet().removeAll(secrets.keySet());
    if (!secrets.isEmpty() && !launch.isInProcess()) {
      throw new BadOptionException(
          "A secret in --catalogProperties is not sent to workers, because others can read a job. Put %s in a --catalogPropertiesFile on hdfs://, gs:// or s3://."
              .formatted(String.join(" and ", secrets.keySet())));
    }
    CatalogSettings settings =
        new CatalogSettings(
            List.of(Locations.filesOf(output).split("\\.", -1)),
            Map.copyOf(properties),
            new Passwords(secrets),
            file);
    if (file == null) {
      settings.allProperties(null);
    }
    return settings;
  }

  private static Map<String, String> parse(String option, @Nullable String text, String separator) {
    Map<String, String> properties = new TreeMap<>();
    String pairs =
        requireNonNullElse(text, "").replaceAll("(?m)^\\s*#.*", "").replaceAll("\\R", separator);
    ConnectionSettings.addPairs(option, pairs, separator, String::strip, properties);
    if (properties.getOrDefault("uri", "").matches("(?s).*//[^/]*:[^/]*@.*")) {
      throw new BadOptionException(
          "--%s has a password inside its uri. Give it as jdbc.password, credential or token."
              .formatted(option));
    }
    return properties;
  }

  /** Whether the value of a property must never be shown or stored. */
  public static boolean isSecret(String name) {
    return ConnectionSettings.mentionsPassword(name)
        || name.matches(
            "(?i)credential|.*secret.*|.*:token-type:.*|header\\.(.*authorization|.*key|cookie)");
  }

  /**
   * Returns every property that this process has, with the catalogue's {@code type}.
   *
   * @param fileText what {@link #file} holds, or null if there is no file
   */
  public Map<String, String> allProperties(@Nullable String fileText) {
    Map<String, String> all = parse("catalogPropertiesFile", fileText, "\n");
    all.putAll(properties);
    all.putAll(secrets.here());
    String type = typeOf(all.remove("catalog-impl"), all);
    all.put("type", type);
    for (String needed :
        Map.of("rest", List.of("uri"), "jdbc", List.of("uri", "warehouse"))
            .getOrDefault(type, List.of())) {
      if (all.getOrDefault(needed, "").isEmpty()) {
        throw new BadOptionException(
            "--%s: a %s catalogue needs the property %s.".formatted(OPTION, type, needed));
      }
    }
    // Ignoring s3.endpoint would send the rows to another server than the one that was meant.
    all.keySet().stream()
        .filter(name -> name.matches("(s3|gcs)\\..*"))
        .findFirst()
        .ifPresent(
            name -> {
              throw new BadOptionException(
                  "--%s: Tidemark reaches the files without Iceberg's %s. Leave it out, and use the AWS SDK's settings, such as AWS_ENDPOINT_URL, or Google's options."
                      .formatted(OPTION, name));
            });
    return all;
  }

  private static String typeOf(@Nullable String className, Map<String, String> all) {
    String uri = all.getOrDefault("uri", "");
    String implied = uri.startsWith("jdbc:") ? "jdbc" : uri.startsWith("http") ? "rest" : "";
    String type =
        className != null
            ? TYPES.getOrDefault(className.substring(className.lastIndexOf('.') + 1), "")
            : all.getOrDefault("type", implied).toLowerCase(Locale.ROOT);
    if (!TYPES.containsValue(type)) {
      throw new BadOptionException(
          "--%s needs type=rest, type=jdbc or type=glue. For the layout of the Hadoop catalogue, leave the option out and write --output=iceberg:LOCATION."
              .formatted(OPTION));
    }
    return type;
  }

  @Override
  public String toString() {
    return String.join(".", namespace);
  }
}
