package io.tidemark.transforms.source.jdbc.mysql;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.source.jdbc.Database;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** What the errors of MySQL, MariaDB and MariaDB's driver mean. */
final class MySqlErrors {
  /** Shutdown, interrupted, killed, and idle for too long. */
  private static final Set<Integer> ENDED = Set.of(1053, 1317, 1927, 4031);

  /** The connection limits of the server, of each account, and of this account. */
  private static final Set<Integer> CONNECTION_LIMITS = Set.of(1040, 1203, 1226);

  static final int NO_SUCH_TABLE = 1146;
  static final int LOCK_WAIT_TIMEOUT = 1205;
  static final int TABLE_CHANGED = 1412;
  static final int STATEMENT_TIMEOUT = 3024;

  /** The driver lacks the account's login method, or the server has not loaded that method. */
  private static final Set<Integer> UNUSABLE_LOGIN_METHOD = Set.of(1251, 1524);

  private static final int OVER_PACKET_SIZE = 1301;

  private MySqlErrors() {}

  static Failure.Kind kindOf(int code) {
    if (code == LOCK_WAIT_TIMEOUT || code == TABLE_CHANGED) {
      return Failure.Kind.CONTESTED;
    }
    return (ENDED.contains(code) || CONNECTION_LIMITS.contains(code))
        ? Failure.Kind.TRANSIENT
        : Failure.Kind.PERMANENT;
  }

  /** Returns the server's code behind a fault, or 0. */
  static int codeOf(TidemarkException fault) {
    return fault.getCause() instanceof SQLException error ? error.getErrorCode() : 0;
  }

  static boolean meansNoRoom(TidemarkException fault) {
    return CONNECTION_LIMITS.contains(codeOf(fault));
  }

  /** A function whose result is too long gives NULL, and says so only in a warning. */
  static void requireNothingTruncated(Database database, List<SourceColumn> columns) {
    for (Map.Entry<Integer, String> warning :
        database.query("SHOW WARNINGS", row -> Map.entry(row.getInt(2), row.getString(3)))) {
      // A JSON column's values have been dealt with one by one.
      if (warning.getKey() == OVER_PACKET_SIZE
          && columns.stream()
              .noneMatch(
                  column ->
                      column.baseType().equals("json")
                          && warning.getValue().contains(" " + column.name() + "()"))) {
        throw new TidemarkException(
            "The server has truncated a value: %s. Raise max_allowed_packet on the server, or leave the column out with --excludeColumns."
                .formatted(warning.getValue()));
      }
    }
  }

  static boolean meansNoTls(SQLException error) {
    return says(error, "ssl not enabled in the server");
  }

  /**
   * Explains a login that failed over its encryption or method, which the driver reports as a lost
   * link.
   */
  static Optional<Failure> ofLogin(SQLException error) {
    String advice;
    if (meansNoTls(error)) {
      advice =
          "--jdbcUrl asks for TLS, and the server offers none. Turn it on there, or allow an"
              + " unencrypted connection with sslMode=PREFERRED.";
    } else if (UNUSABLE_LOGIN_METHOD.contains(error.getErrorCode())) {
      // MySQL answers an unknown account with a method that it picks at random.
      advice =
          "The database refused the login: the account does not exist, or logs in by a method that"
              + " the driver or the server lacks, such as sha256_password or mysql_native_password."
              + " Check --username, or change the account to caching_sha2_password.";
    } else if (says(error, "RSA public key")) {
      advice =
          "Without TLS, this account's password is sent under the server's public key. Use"
              + " sslMode=REQUIRED in --jdbcUrl, or give serverRSAPublicKeyFile or"
              + " allowPublicKeyRetrieval=true.";
    } else if (says(error, "hostname verification failed")) {
      advice =
          "The server's certificate is not for the host in --jdbcUrl. Connect by the name in the"
              + " certificate, or use sslMode=VERIFY_CA.";
    } else if (says(
        error, "self signed|certification path|certificates are not explicitly passed")) {
      advice =
          "The server's certificate is not signed by an authority that is trusted here. Name one"
              + " with trustCertificateKeyStoreUrl or serverSslCert in --jdbcUrl, or skip the check"
              + " with sslMode=REQUIRED.";
    } else if (says(
        error, "protocol_version|protocol version|appropriate protocol|handshake_failure")) {
      advice =
          "The server and Java agree on no version or cipher of TLS: "
              + Failure.innermostLine(error)
              + ". Upgrade the server, or add sslMode=DISABLED to --jdbcUrl.";
    } else if (says(error, "(key|trust)Store|serverSslCert")) {
      advice =
          "A key store or certificate that --jdbcUrl names cannot be read: "
              + Failure.innermostLine(error)
              + ". Check its path and password.";
    } else {
      return Optional.empty();
    }
    return Optional.of(new Failure(Failure.Kind.PERMANENT, advice));
  }

  /** The driver's own errors have no code, and the server's may quote any text. */
  private static boolean says(SQLException error, String words) {
    return error.getErrorCode() <= 0
        && Failure.causes(error)
            .anyMatch(
                cause -> String.valueOf(cause.getMessage()).matches("(?is).*(" + words + ").*"));
  }
}
