package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The contract on a real MySQL. */
class MySqlTest extends MySqlContract {
  @Override
  MySqlFlavor flavor() {
    return MySqlFlavor.MYSQL;
  }

  @Override
  String ownTypes() {
    return """
    json ~ '{"a":  "é"}' ~ VARCHAR ~ {"a": "é"}
    """;
  }

  @Override
  String statusTable() {
    return "performance_schema.session_status";
  }

  /** Returns the options of a new account, whose password the server has not yet cached. */
  private String[] newAccount(String... more) throws SQLException {
    sql("CREATE USER %1$s IDENTIFIED BY 'yes'; GRANT SELECT ON *.* TO %1$s".formatted(database));
    return with(more, "--username=" + database, "--connectionProperties=password=yes");
  }

  @ParameterizedTest
  @CsvSource({
    "'',true",
    "sslMode=PREFERRED,true",
    "useSSL=true&verifyServerCertificate=false,true",
    "requireSSL=true,true",
    "sslMode=REQUIRED&tlsVersions=TLSv1.2,true",
    "useSSL=false,false",
    "sslMode=DISABLED&allowPublicKeyRetrieval=true,false"
  })
  void aDefaultAccountLogsInWithTlsUnlessTheUrlTurnsItOff(String parameters, boolean encrypted)
      throws Exception {
    assertThat(isEncrypted(newAccount(urlWith(parameters)))).isEqualTo(encrypted);
  }

  @Test
  void theServersKeyIsNotTakenOnTrustWhereTheUrlForbidsIt() throws Exception {
    String[] account = newAccount();
    String strict = "useSSL=false&allowPublicKeyRetrieval=false";

    run("extract", with(account, urlWith(strict))).failed(1, "serverRSAPublicKeyFile");

    assertThat(
            isEncrypted(
                with(
                    account,
                    urlWith(
                        strict
                            + "&serverRSAPublicKeyFile="
                            + mysql.dataFolder().resolve("public_key.pem")))))
        .isFalse();
  }

  @Test
  void aCertificateIsCheckedAgainstTheTrustStore() throws Exception {
    String[] account = newAccount();
    KeyStore authorities = KeyStore.getInstance("JKS");
    authorities.load(null, null);
    Path file = temp.resolve("trust.jks");
    try (InputStream in = Files.newInputStream(mysql.dataFolder().resolve("ca.pem"));
        OutputStream out = Files.newOutputStream(file)) {
      authorities.setCertificateEntry(
          "server", CertificateFactory.getInstance("X.509").generateCertificate(in));
      authorities.store(out, "changeit".toCharArray());
    }
    String store =
        "&trustCertificateKeyStoreUrl="
            + file.toUri()
            + "&trustCertificateKeyStorePassword=changeit";

    run("extract", with(account, urlWith("verifyServerCertificate=true")))
        .failed(1, "not signed by an authority");
    run("extract", with(account, urlWith("sslMode=VERIFY_IDENTITY" + store)))
        .failed(1, "not for the host");
    run("extract", with(account, urlWith("sslMode=VERIFY_CA" + store + "-wrong")))
        .failed(1, "cannot be read");

    assertThat(isEncrypted(with(account, urlWith("sslMode=VERIFY_CA" + store)))).isTrue();
    assertThat(
            isEncrypted(with(account, urlWith("useSSL=true&verifyServerCertificate=true" + store))))
        .isTrue();
  }

  @Test
  void aDocumentOverThePacketSizeIsNamedWithItsKey() throws Exception {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, doc json)",
        "INSERT INTO t VALUES (1, '[]'), (2, json_array(repeat('j', 2000000)))");

    withSmallPackets(
        () -> {
          run("extract").failed(1, "Column doc", "max_allowed_packet", "id=2");
          assertThat(extract("--onInvalidValue=null").number("invalidValues")).isOne();
        });

    assertThat(files("SELECT doc FROM {t} ORDER BY id")).containsExactly("[]", "null");
  }

  @Test
  void aVectorArrivesAsAListOfFloats() throws Exception {
    assumeTrue(!mysql.version().startsWith("8."), "VECTOR came with MySQL 9");
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, v int, e vector(2))",
        "INSERT INTO t VALUES (1, 1, to_vector('[0.1, 16777215]')), (2, 2, NULL)");

    extract("--excludeColumns=e");
    assertEqualToSource();
    extract();
    extract("--columnTypes=e:text", "--targetNames=t:texts");

    assertThat(files("SELECT typeof(e), e::VARCHAR FROM {t} ORDER BY id"))
        .containsExactly("FLOAT[]|[0.1, 16777215.0]", "FLOAT[]|null");
    assertThat(files("SELECT e FROM {texts} ORDER BY id"))
        .containsExactly("[0.1, 1.6777215E7]", "null");
    run("extract", query("SELECT * FROM t")).failed(2, "Cast such a column");
  }
}
