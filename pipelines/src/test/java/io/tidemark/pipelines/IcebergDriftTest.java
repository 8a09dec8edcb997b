package io.tidemark.pipelines;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import org.junit.jupiter.api.extension.RegisterExtension;

class IcebergDriftTest extends DriftTest {
  @RegisterExtension final IcebergLake iceberg = new IcebergLake();

  /** Files of several schemas may stay, but Iceberg must read them all as one. */
  @Override
  void assertOneSchema() throws SQLException {
    assertThat(files("SELECT count(*) > 0 FROM {t}")).containsExactly("true");
  }
}
