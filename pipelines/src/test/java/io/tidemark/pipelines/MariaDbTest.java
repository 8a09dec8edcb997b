package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** The contract on a real MariaDB. */
class MariaDbTest extends MySqlContract {
  @Override
  MySqlFlavor flavor() {
    return MySqlFlavor.MARIADB;
  }

  @Override
  String ownTypes() {
    return """
    json ~ '{"a":  1}' ~ VARCHAR ~ {"a":  1}
    uuid ~ '123e4567-e89b-12d3-a456-426655440000' ~ VARCHAR ~ 123e4567-e89b-12d3-a456-426655440000
    inet6 ~ '::1' ~ VARCHAR ~ ::1
    """;
  }

  @Test
  void aUuidKeyIsCoveredOnce() throws Exception {
    anyKeyIsCoveredOnceAndItsDeletesAreFound("uuid", "uuid()");
  }

  @Override
  String statusTable() {
    return "information_schema.session_status";
  }

  @Test
  void aServerWithoutTlsIsReadUnlessTheUrlRequiresIt() throws Exception {
    assertThat(isEncrypted()).isFalse();
    assertThat(isEncrypted(urlWith("useSSL=true&verifyServerCertificate=false"))).isFalse();

    for (String strict :
        List.of(
            "requireSSL=true",
            "useSSL=true&requireSSL=yes",
            "sslMode=REQUIRED",
            "sslMode=PREFERRED&requireSSL=true",
            "verifyServerCertificate=true",
            "sslMode=trust")) {
      run("extract", urlWith(strict)).failed(1, "the server offers none");
    }
    run("extract", "--jdbcUrl=" + mysql.url(database) + "?useSsl=true")
        .failed(1, "the server offers none");
    run("extract", urlWith("useSSL=false&requireSSL=true")).failed(2, "also turns TLS off");
    run("extract", urlWith("sslMode=always")).failed(2, "sslMode must be");
  }
}
