package io.tidemark.options;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.Serializable;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * How to reach the source.
 *
 * @param url the address alone: its parameters, which may hold a password, are in the properties
 */
public record ConnectionSettings(
    String url, Map<String, String> properties, @Nullable String passwordFile)
    implements Serializable {
  private static final String EXAMPLE_URL = "jdbc:postgresql://db:5432/shop";

  /** A pipe can be read only once, but every connection needs the password. */
  private static final Map<String, String> PIPED = new ConcurrentHashMap<>();

  // No message here repeats the URL or a property: a password may be anywhere in a mistyped one.
  static ConnectionSettings from(ConnectionOptions options) {
    String[] urlAndQuery =
        OptionText.required("jdbcUrl", options.getJdbcUrl(), EXAMPLE_URL).split("\\?", 2);
    String url = urlAndQuery[0];
    if (!url.startsWith("jdbc:postgresql:")) {
      throw new BadOptionException(
          "--jdbcUrl must be a PostgreSQL JDBC URL, such as " + EXAMPLE_URL);
    }
    if (!url.matches(
        "jdbc:postgresql:(//(,?([\\w.-]*|\\[[^\\]]*\\])(:\\d{1,5})?){1,32}/)?[^/:@;&=]*")) {
      throw new BadOptionException(
          "--jdbcUrl must have the form "
              + EXAMPLE_URL
              + "?name=value. Give the role in --username and the password in TIDEMARK_PASSWORD or"
              + " --passwordFile.");
    }
    Map<String, String> properties = new LinkedHashMap<>();
    addPairs(
        "connectionProperties", options.getConnectionProperties(), ";", String::strip, properties);
    if (urlAndQuery.length > 1) {
      addPairs("jdbcUrl", urlAndQuery[1], "&", ConnectionSettings::decode, properties);
    }
    String username = OptionText.optional(options.getUsername());
    if (username != null) {
      properties.put("user", username);
    }
    return new ConnectionSettings(
        url, Map.copyOf(properties), OptionText.optional(options.getPasswordFile()));
  }

  private static void addPairs(
      String option,
      @Nullable String text,
      String separator,
      UnaryOperator<String> decoder,
      Map<String, String> properties) {
    for (String pair : requireNonNullElse(text, "").split(separator, -1)) {
      String[] nameAndValue = pair.split("=", 2);
      if (nameAndValue.length == 2
          && !mentionsPassword(nameAndValue[0])
          && mentionsPassword(nameAndValue[1])
          && nameAndValue[1].contains("=")) {
        // The driver or the server would quote it as part of the other value.
        throw new BadOptionException(
            "--%s has a password inside another parameter. Separate parameters with '%s'."
                .formatted(option, separator));
      }
      if (nameAndValue.length == 2) {
        properties.put(nameAndValue[0].strip(), decoder.apply(nameAndValue[1]));
      } else if (!pair.isBlank()) {
        throw new BadOptionException(
            "--%s has a parameter with no value. Write name=value pairs, separated by '%s'."
                .formatted(option, separator));
      }
    }
  }

  private static boolean mentionsPassword(String text) {
    return text.toLowerCase(Locale.ROOT).contains("password");
  }

  private static String decode(String value) {
    try {
      return URLDecoder.decode(value, UTF_8);
    } catch (IllegalArgumentException e) {
      throw new BadOptionException(
          "--jdbcUrl has a parameter with a bare % sign. Write it as %25.");
    }
  }

  /** Returns the driver's properties, with the password as this process finds it. */
  public Properties driverProperties() {
    Properties all = new Properties();
    String fromEnvironment = System.getenv("TIDEMARK_PASSWORD");
    if (fromEnvironment != null && !fromEnvironment.isEmpty()) {
      all.setProperty("password", fromEnvironment);
    }
    all.putAll(properties);
    if (passwordFile != null) {
      all.setProperty(
          "password",
          Files.isRegularFile(Path.of(passwordFile))
              ? read(passwordFile)
              : PIPED.computeIfAbsent(passwordFile, ConnectionSettings::read));
    }
    return all;
  }

  private static String read(String file) {
    try {
      // Editors add line breaks and stray spaces, and some a byte order mark.
      String password = Files.readString(Path.of(file)).replaceFirst("\\A\uFEFF", "").strip();
      if (password.isEmpty()) {
        throw new BadOptionException("--passwordFile is empty.");
      }
      return password;
    } catch (IOException e) {
      throw new BadOptionException(
          "--passwordFile cannot be read. Check that it names a readable UTF-8 file.");
    }
  }

  @Override
  public String toString() {
    return url;
  }
}
