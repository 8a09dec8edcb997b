package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testkit.MySqlServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs each test on MariaDB and on MySQL. */
@ParameterizedClass
@EnumSource(MySqlFlavor.class)
abstract class OnMySqlFlavors extends DatabaseTest {
  @Parameter MySqlFlavor flavor;
  MySqlServer mysql;

  @BeforeEach
  void createOwnDatabase() throws Exception {
    mysql = flavor.sharedServer();
    mysql.execute("", "CREATE DATABASE " + database);
  }

  @Override
  Connection connect() throws SQLException {
    return mysql.connect(database);
  }

  @Override
  List<String> sourceOptions() {
    return List.of(urlWith(""), "--username=limited");
  }

  String urlWith(String parameters) {
    return "--jdbcUrl=jdbc:mysql://127.0.0.1:%s/%s?%s"
        .formatted(mysql.port(), database, parameters);
  }

  void assertIdsAsInSource(String table) throws SQLException {
    String summary = "SELECT count(*), count(DISTINCT id), coalesce(sum(id), 0) FROM ";
    assertThat(files(summary + "{" + table + "}")).isEqualTo(source(summary + table));
  }
}
