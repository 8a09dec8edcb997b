package io.tidemark.pipelines;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.tidemark.testkit.MariaDb;
import io.tidemark.testkit.MySqlServer;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The contract on a real MariaDB. CI requires it; elsewhere it is skipped if absent. */
class MariaDbTest extends MySqlContract {
  @BeforeAll
  static void requireServer() {
    assumeTrue(System.getenv("CI") != null || MariaDb.isInstalled(), "MariaDB is not installed");
  }

  @Override
  MySqlServer sharedServer() throws Exception {
    return MariaDb.shared();
  }

  @Override
  String ownTypes() {
    return """
    json ~ '{"a":  1}' ~ VARCHAR ~ {"a":  1}
    uuid ~ '123e4567-e89b-12d3-a456-426655440000' ~ VARCHAR ~ 123e4567-e89b-12d3-a456-426655440000
    inet6 ~ '::1' ~ VARCHAR ~ ::1
    """;
  }

  @Override
  String numbers(int first, int last) {
    return "seq_%s_to_%s".formatted(first, last);
  }

  @Test
  void aUuidKeyIsCoveredOnce() throws Exception {
    anyKeyIsCoveredOnceAndItsDeletesAreFound("uuid", "uuid()");
  }
}
