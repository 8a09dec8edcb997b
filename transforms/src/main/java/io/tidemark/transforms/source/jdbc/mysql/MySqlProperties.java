package io.tidemark.transforms.source.jdbc.mysql;

import io.tidemark.options.BadOptionException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The properties of a Connector/J or MariaDB URL, as MariaDB's driver must be given them. */
final class MySqlProperties {
  /** How much is asked of TLS, from least to most. */
  enum Tls {
    DISABLED("disable", "disabled|disable|false|0"),
    PREFERRED("trust", "preferred"),
    REQUIRED("trust", "required|trust"),
    VERIFY_CA("verify-ca", "verify[_-]ca"),
    VERIFY_IDENTITY("verify-full", "verify_identity|verify[_-]full|true|1");

    private final String forDriver;
    private final String spellings;

    Tls(String forDriver, String spellings) {
      this.forDriver = forDriver;
      this.spellings = spellings;
    }

    private static Tls parse(String text) {
      for (Tls mode : values()) {
        if (text.toLowerCase(Locale.ROOT).matches(mode.spellings)) {
          return mode;
        }
      }
      throw new BadOptionException(
          "--jdbcUrl: sslMode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or"
              + " VERIFY_IDENTITY.");
    }
  }

  /** The driver knows Connector/J's names for key stores, but not these. */
  private static final Map<String, String> RENAMED =
      Map.of(
          "tlsVersions", "enabledSslProtocolSuites",
          "enabledTLSProtocols", "enabledSslProtocolSuites",
          "tlsCiphersuites", "enabledSslCipherSuites");

  /** These would write, limit what is read, or convert times, which are read as text in UTC. */
  private static final List<String> IGNORED =
      List.of(
          "createDatabaseIfNotExist",
          "allowMultiQueries",
          "maxAllowedPacket",
          "serverTimezone",
          "connectionTimeZone",
          "timezone",
          "forceConnectionTimeZoneToSession",
          "preserveInstants");

  /** The driver ignores the case of a name, so two spellings must not both reach it. */
  private final Map<String, String> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  private final Tls tls;

  MySqlProperties(String url, Properties given) {
    for (String name : given.stringPropertyNames()) {
      values.put(name, given.getProperty(name));
    }
    RENAMED.forEach(
        (theirs, ours) -> {
          String value = values.remove(theirs);
          if (value != null) {
            values.put(ours, value);
          }
        });
    IGNORED.forEach(values::remove);
    // Connector/J also takes yes and no for a switch, and a collation of any character set.
    values.replaceAll(
        (name, value) ->
            name.matches("(?i)user|.*password")
                ? value
                : value.replaceFirst("(?i)^yes$", "true").replaceFirst("(?i)^no$", "false"));
    values.computeIfPresent(
        "connectionCollation", (name, value) -> value.startsWith("utf8mb4_") ? value : null);
    // Taking the server's key on trust is no weaker than taking its certificate on trust.
    values.putIfAbsent("allowPublicKeyRetrieval", "true");

    // With several hosts, the driver would repeat a refused handshake until the server blocks ours.
    values.putIfAbsent("retriesAllDown", String.valueOf(url.split(",", -1).length));
    this.tls = takeTls(url.startsWith("jdbc:mariadb:"));
  }

  Tls tls() {
    return tls;
  }

  Properties with(Tls mode) {
    Properties properties = new Properties();
    properties.putAll(values);
    properties.put("sslMode", mode.forDriver);
    return properties;
  }

  private Tls takeTls(boolean mariaDbUrl) {
    String named = values.remove("sslMode");
    Boolean use = takeSwitch("useSSL");
    boolean require = Boolean.TRUE.equals(takeSwitch("requireSSL"));
    boolean verify = Boolean.TRUE.equals(takeSwitch("verifyServerCertificate"));
    Tls mode;
    if (named != null && !named.isEmpty()) {
      mode = Tls.parse(named);
    } else if (Boolean.FALSE.equals(use)) {
      mode = Tls.DISABLED;
    } else if (use != null && mariaDbUrl) {
      // In a URL of MariaDB's own, useSSL asks for a checked certificate.
      mode =
          Boolean.TRUE.equals(takeSwitch("trustServerCertificate"))
              ? Tls.REQUIRED
              : Boolean.TRUE.equals(takeSwitch("disableSslHostnameVerification"))
                  ? Tls.VERIFY_CA
                  : Tls.VERIFY_IDENTITY;
    } else {
      mode = verify ? Tls.VERIFY_CA : Tls.PREFERRED;
    }
    if (require && mode == Tls.DISABLED) {
      throw new BadOptionException(
          "--jdbcUrl has requireSSL=true, but also turns TLS off. Replace both with"
              + " sslMode=REQUIRED or sslMode=DISABLED.");
    }
    return (require && mode == Tls.PREFERRED) ? Tls.REQUIRED : mode;
  }

  private @Nullable Boolean takeSwitch(String name) {
    String value = values.remove(name);
    if (value != null && !value.matches("(?i)true|false|1|0|")) {
      throw new BadOptionException("--jdbcUrl: %s must be true or false.".formatted(name));
    }
    return value == null ? null : Boolean.valueOf(!value.matches("(?i)false|0"));
  }
}
