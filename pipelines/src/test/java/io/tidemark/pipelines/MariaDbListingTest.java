package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testkit.Await;
import io.tidemark.testkit.MySqlServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** MariaDB's list of tables lacks one whose files an ALTER is swapping. */
class MariaDbListingTest extends DatabaseTest {
  private MySqlServer mariaDb;

  @BeforeEach
  void createOwnDatabase() throws Exception {
    mariaDb = MySqlFlavor.MARIADB.sharedServer();
    mariaDb.execute("", "CREATE DATABASE " + database);
  }

  @Override
  Connection connect() throws SQLException {
    return mariaDb.connect(database);
  }

  @Override
  List<String> sourceOptions() {
    return List.of("--jdbcUrl=" + mariaDb.url(database), "--username=limited");
  }

  @ParameterizedTest
  @ValueSource(strings = {"s,t", "s,T", "*"})
  void aTableThatTheFirstListingMissesIsCopied(String tables) throws Exception {
    sql(
        "CREATE TABLE s (id int PRIMARY KEY); INSERT INTO s VALUES (1)",
        "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (2)",
        "TRUNCATE mysql.general_log; SET GLOBAL log_output = 'TABLE', GLOBAL general_log = 1");
    // The swap is too short to aim at, so the test moves the file as an ALTER does.
    Path file = mariaDb.dataFolder().resolve(database).resolve("t.frm");
    Path away = Files.move(file, file.resolveSibling("t.away"));
    FutureTask<Path> swap =
        new FutureTask<>(
            () -> {
              Await.until(this::hasGoneOnFromTheFirstListing);
              return Files.move(away, file);
            });
    new Thread(swap).start();

    try {
      extract("--tables=" + tables);
      swap.get();
    } finally {
      swap.cancel(true);
      sql("SET GLOBAL general_log = 0");
    }

    assertThat(files("SELECT id FROM {t}")).containsExactly("2");
  }

  private boolean hasGoneOnFromTheFirstListing() throws SQLException {
    return !source(
            "SELECT 1 FROM mysql.general_log WHERE user_host LIKE '%limited%' AND argument LIKE"
                + " BINARY '%FROM information_schema.tables%'")
        .isEmpty();
  }
}
