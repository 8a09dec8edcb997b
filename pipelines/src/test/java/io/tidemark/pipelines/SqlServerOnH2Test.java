package io.tidemark.pipelines;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.options.ConnectionSettings;
import io.tidemark.options.ExtractOptions;
import io.tidemark.options.ExtractSettings;
import io.tidemark.options.Launch;
import io.tidemark.transforms.factory.RunFactory;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.Run;
import java.sql.SQLException;
import java.util.List;
import org.apache.beam.sdk.util.SerializableUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What H2's compatibility mode can show of the SQL Server dialect. */
class SqlServerOnH2Test extends H2Test {
  @BeforeEach
  void createCatalogue() throws SQLException {
    sql("RUNSCRIPT FROM 'classpath:/sqlserver-catalogue.sql'");
  }

  String vendorUrl() {
    return "jdbc:sqlserver://localhost;password={s3;cr3t};databaseName=" + database;
  }

  @Override
  String url() {
    return VendorOnH2.h2Url(vendorUrl());
  }

  @Override
  List<String> sourceOptions() {
    return List.of("--jdbcUrl=" + vendorUrl(), "--driverClass=" + VendorOnH2.class.getName());
  }

  @Test
  void namesAreInBracketsNoRowsAreComparedAndThePasswordStaysOutOfTheJob() throws Exception {
    sql("CREATE TABLE t (a int, b int, PRIMARY KEY (a, b))", "INSERT INTO t VALUES (1, 1), (2, 5)");

    assertThat(
            run("plan", "--maxRowsPerPartition=1").succeeded().table().at("/ranges/1/sql").asText())
        .isEqualTo("SELECT [A], [B] FROM [PUBLIC].[T] WHERE ([A] > 2 OR [A] = 2 AND [B] >= 5)");

    Run described =
        RunFactory.run(
            Purpose.EXTRACT,
            (ExtractOptions) Arguments.parse(Command.EXTRACT, options()),
            Launch.LOCAL);
    assertThat(new String(SerializableUtils.serializeToByteArray(described), UTF_8))
        .contains("localhost;databaseName")
        .doesNotContain("cr3t");
    assertThat(described.settings().connection().passwords().here())
        .containsEntry("password", "s3;cr3t");
  }

  @Test
  void aQueryLosesAnOrderThatASubqueryMayNotHave() throws Exception {
    createTable();
    assertThat(run("plan", query("SELECT * FROM t ORDER BY v DESC")).succeeded().out())
        .contains("(SELECT * FROM t) q");
    assertThat(run("plan", query("SELECT TOP 3 * FROM t ORDER BY v")).succeeded().out())
        .contains("ORDER BY v) q");
  }

  @ParameterizedTest
  @CsvSource({
    "jdbc:other://h/c?SSL=true&accessToken=s3cr3t&a=b, jdbc:other://h/c?SSL=true&a=b",
    "jdbc:other://h/db?password=s3cr3t&ssl=true, jdbc:other://h/db?ssl=true",
    "jdbc:db2://h/D:password=s3cr3t;sslConnection=true;, jdbc:db2://h/D:sslConnection=true;"
  })
  void eachFormOfUrlKeepsAllButItsSecrets(String given, String kept) {
    ConnectionSettings settings =
        ExtractSettings.from(
                (ExtractOptions) Arguments.parse(Command.EXTRACT, options("--jdbcUrl=" + given)),
                Launch.LOCAL)
            .connection();
    assertThat(settings.url()).isEqualTo(kept);
    assertThat(settings.passwords().here().values()).containsExactly("s3cr3t");
  }
}
