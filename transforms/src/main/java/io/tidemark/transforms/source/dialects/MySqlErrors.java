package io.tidemark.transforms.source.dialects;

import io.tidemark.transforms.fault.Failure;
import java.sql.SQLException;
import java.util.Optional;
import java.util.Set;

/** What the errors of MySQL, MariaDB and MariaDB's driver mean. */
final class MySqlErrors {
  /** Too many connections, shutdown, lock wait, interrupted, table changed, killed. */
  private static final Set<Integer> PASSING =
      Set.of(1040, 1053, 1203, 1205, 1226, 1317, 1412, 1927);

  private MySqlErrors() {}

  static boolean mayPass(int errorCode) {
    return PASSING.contains(errorCode);
  }

  static boolean meansNoTls(SQLException error) {
    return says(error, "ssl not enabled in the server");
  }

  /** Explains a login that failed over its encryption, which the driver reports as a lost link. */
  static Optional<Failure> ofLogin(SQLException error) {
    String advice;
    if (meansNoTls(error)) {
      advice =
          "--jdbcUrl asks for TLS, and the server offers none. Turn it on there, or allow an"
              + " unencrypted connection with sslMode=PREFERRED.";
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
