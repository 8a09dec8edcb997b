package io.tidemark.pipelines;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.tidemark.testkit.MySql;
import io.tidemark.testkit.MySqlServer;
import org.junit.jupiter.api.BeforeAll;

/** The contract on a real MySQL. CI requires it; elsewhere it is skipped if absent. */
class MySqlTest extends MySqlContract {
  @BeforeAll
  static void requireServer() {
    assumeTrue(System.getenv("CI") != null || MySql.isInstalled(), "MySQL is not installed");
  }

  @Override
  MySqlServer sharedServer() throws Exception {
    return MySql.shared();
  }

  @Override
  String ownTypes() {
    return """
    json ~ '{"a":  "é"}' ~ VARCHAR ~ {"a": "é"}
    """;
  }

  @Override
  String numbers(int first, int last) {
    return "(WITH RECURSIVE n (seq) AS (SELECT %s UNION ALL SELECT seq + 1 FROM n WHERE seq < %s) SELECT seq FROM n) n"
        .formatted(first, last);
  }
}
