package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The contract on the generic dialect, with SQLite. */
class SqliteTest extends DialectContract {
  @Override
  Connection connect() throws SQLException {
    return DriverManager.getConnection("jdbc:sqlite:" + temp.resolve("shop.db"));
  }

  @Override
  List<String> sourceOptions() {
    return List.of("--jdbcUrl=jdbc:sqlite:" + temp.resolve("shop.db"));
  }

  @Test
  void aValueOfAnotherTypeThanItsColumnIsNamedAndAMistypedPathIsNotCreated() throws Exception {
    sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER)",
        "INSERT INTO t VALUES (1, 5000000000), (2, 'n/a')");

    run("extract").failed(1, "Column n holds the value n/a", "id=2");
    extract("--columnTypes=n:text", "--extraColumns=rowid AS place");

    assertThat(files("SELECT n, place FROM {t} ORDER BY id"))
        .containsExactly("5000000000|1", "n/a|2");
    run("extract", "--jdbcUrl=jdbc:sqlite:" + temp.resolve("typo.db")).failed(1, "open");
    assertThat(temp.resolve("typo.db")).doesNotExist();
  }

  @Test
  void lastUpdatedValuesWithAnOffsetAreNotComparedAsText() throws Exception {
    sql(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v int, changed datetime)",
        "INSERT INTO t VALUES (1, 1, '2025-03-01 10:00:00-08:00')");
    String[] options = {BY_CHANGED, "--lastUpdatedOffset=1h", "--columnTypes=changed:text"};
    run("extract").failed(1, "10:00:00-08:00 with its offset", "id=1");
    extract(options);
    sql("INSERT INTO t VALUES (2, 1, '2025-03-01 11:00:00-08:00')");
    extract(options);
    assertEqualToSource();
  }
}
