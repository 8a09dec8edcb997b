package io.tidemark.pipelines;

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
}
