package io.tidemark.transforms.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.ConnectionSettings;
import io.tidemark.transforms.google.GoogleAccess;
import io.tidemark.transforms.google.Secrets;
import io.tidemark.transforms.store.LocalStore;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * What a connection logs in with. The password is fetched by the process that connects, so the job
 * never carries it.
 *
 * @param google null unless the password is a secret
 */
public record Login(ConnectionSettings settings, Stores stores, @Nullable GoogleAccess google) {
  private static final int MAX_PASSWORD_BYTES = 1 << 16;

  /** A pipe can be read only once, but every connection needs the password. */
  private static final Map<String, String> PIPED = new ConcurrentHashMap<>();

  /**
   * Returns the driver's properties, or throws {@link BadOptionException} if the password cannot be
   * read.
   */
  public Properties driverProperties() {
    Properties all = new Properties();
    String fromEnvironment = ConnectionSettings.passwordInEnvironment();
    if (fromEnvironment != null) {
      all.setProperty("password", fromEnvironment);
    } else if (settings.needsEnvironment()) {
      throw new BadOptionException(
          "TIDEMARK_PASSWORD is set where the job was launched, but not on its workers. Put the"
              + " password in a --passwordFile on hdfs://, gs:// or s3://, or in a"
              + " --passwordSecret.");
    }
    all.putAll(settings.properties());
    all.putAll(settings.passwords().here());
    if (settings.passwordFile() != null) {
      all.setProperty("password", fromFile(settings.passwordFile()));
    } else if (settings.passwordSecret() != null) {
      byte[] secret =
          Secrets.read(
              requireNonNull(google), settings.secretEndpoint(), settings.passwordSecret());
      all.setProperty("password", text("passwordSecret", secret));
    }
    return all;
  }

  private String fromFile(String location) {
    Store file = stores.at(location);
    return file instanceof LocalStore local && local.isPipe("")
        ? PIPED.computeIfAbsent(location, name -> read(file))
        : read(file);
  }

  /** No message names the file, in case the password was typed in its place. */
  private static String read(Store file) {
    try (InputStream in = file.open("", 0)) {
      return text("passwordFile", in.readNBytes(MAX_PASSWORD_BYTES + 1));
    } catch (IOException e) {
      if (!(file instanceof LocalStore) && !(e instanceof FileNotFoundException)) {
        throw file.failure("", e);
      }
      throw new BadOptionException(
          "--passwordFile cannot be read. Check that it names a readable file. On a cluster every"
              + " worker needs it, so put it on hdfs://, gs:// or s3://.");
    }
  }

  private static String text(String option, byte[] content) {
    // Editors add line breaks and stray spaces, and some a byte order mark.
    String password = new String(content, UTF_8).replaceFirst("\\A\uFEFF", "").strip();
    if (password.isEmpty() || password.contains("\uFFFD") || content.length > MAX_PASSWORD_BYTES) {
      throw new BadOptionException(
          "--%s must hold the password alone, in UTF-8, but it is empty or holds something else."
              .formatted(option));
    }
    return password;
  }
}
