package io.tidemark.pipelines;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A warehouse that the generic dialect reads may hold rows that break its primary key. */
class WarehouseKeyTest extends DatabaseTest {
  private String url() {
    return "jdbc:redshift://localhost/" + database;
  }

  @Override
  Connection connect() throws SQLException {
    return DriverManager.getConnection(VendorOnH2.h2Url(url()));
  }

  @Override
  List<String> sourceOptions() {
    return List.of("--jdbcUrl=" + url(), "--driverClass=" + VendorOnH2.class.getName());
  }

  @Test
  void aMergeFailsOnADuplicateKey() throws Exception {
    sql(
        "CREATE SCHEMA sys",
        "CREATE TABLE sys.unenforced_keys (table_name varchar, column_name varchar) AS VALUES"
            + " ('T', 'ID')",
        "CREATE TABLE t (id int NOT NULL, v int)",
        "INSERT INTO t VALUES (1, 1), (1, 2)");

    run("extract", "--writeMode=merge").failed(1, "ID=1");
  }
}
