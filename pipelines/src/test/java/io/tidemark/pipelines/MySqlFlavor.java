package io.tidemark.pipelines;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.tidemark.testkit.MariaDb;
import io.tidemark.testkit.MySql;
import io.tidemark.testkit.MySqlServer;

/**
 * The two servers that speak MySQL's protocol. CI requires both; elsewhere an absent one is
 * skipped.
 */
enum MySqlFlavor {
  MARIADB,
  MYSQL;

  MySqlServer sharedServer() throws Exception {
    assumeTrue(
        System.getenv("CI") != null
            || (this == MYSQL ? MySql.isInstalled() : MariaDb.isInstalled()),
        this + " is not installed");
    return this == MYSQL ? MySql.shared() : MariaDb.shared();
  }

  /** Returns a table with the column seq, which counts from one number to another. */
  String numbers(int first, int last) {
    return (this == MYSQL
            ? "(WITH RECURSIVE n (seq) AS (SELECT %s UNION ALL SELECT seq + 1 FROM n WHERE seq <"
                + " %s) SELECT seq FROM n) n"
            : "seq_%s_to_%s")
        .formatted(first, last);
  }
}
