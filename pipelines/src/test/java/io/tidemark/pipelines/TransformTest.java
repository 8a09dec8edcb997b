package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.samples.MaskEmail;
import io.tidemark.testkit.Folders;
import io.tidemark.transforms.extension.RowTransform;
import java.sql.SQLException;
import java.util.Map;
import org.apache.beam.sdk.values.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Row transforms. */
@OnDirectRunner
class TransformTest extends DatabaseTest {
  private static final String MASK = "--transform=" + MaskEmail.class.getName();

  public static final class Setting implements RowTransform {
    private Map<String, String> values;

    @Override
    public void configure(Map<String, String> configuration) {
      values = configuration;
    }

    @Override
    public boolean apply(Row row) {
      values.forEach(row::set);
      return true;
    }
  }

  @BeforeEach
  void createTable() throws SQLException {
    sql(
        "CREATE TABLE t (id int PRIMARY KEY, email text, n numeric(30,1)[], changed timestamptz"
            + " DEFAULT now())",
        "INSERT INTO t VALUES (1, 'a@shop', '{1.5,NULL}'), (2, 'b@test', '{}'), (3, NULL, NULL)");
  }

  @ParameterizedTest
  @ValueSource(strings = {"overwrite", "merge"})
  void rowsAreMappedFilteredAndWidened(String mode) throws Exception {
    String[] options = {
      MASK, "--transformConfig=skip=test", "--writeMode=" + mode, "--maxRowsPerPartition=2"
    };
    extract(options);
    assertThat(files("SELECT id, email, email_domain, n::VARCHAR FROM {t} ORDER BY id"))
        .containsExactly("1|***|shop|[1.5, NULL]", "3|null|null|null");
    sql("UPDATE t SET email = CASE id WHEN 1 THEN 'a@test' ELSE 'b@shop' END WHERE id < 3");

    extract(options);

    assertThat(files("SELECT id FROM {t} ORDER BY id")).containsExactly("2", "3");
    run("verify", options).succeeded();
  }

  @Test
  void aHistoryStaysIncrementalUntilTheTransformChanges() throws Exception {
    extract(MASK, BY_CHANGED, "--transformConfig=skip=test");
    assertThat(extract(MASK, BY_CHANGED, "--transformConfig=skip=test").text("message"))
        .startsWith("changes");

    assertThat(extract(MASK, BY_CHANGED).number("rowsStored")).isOne();
  }

  @Test
  void whatATransformGetsWrongIsNamed() throws Exception {
    String setting = "--transform=" + Setting.class.getName();
    run("extract", setting, "--transformConfig=changed=soon")
        .failed(1, "Column changed holds the value soon", "id=1");
    run("extract", setting, "--transformConfig=id=5").failed(1, "part of the key");
    run("extract", setting, "--transformConfig=emial=x").failed(1, "no copied column emial");
    run("extract", "--transform=java.lang.String").failed(2, "implements io.tidemark");
    assertThat(Folders.parquetFiles(output)).isEmpty();
  }
}
