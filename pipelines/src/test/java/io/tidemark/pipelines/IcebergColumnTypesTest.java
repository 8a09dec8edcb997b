package io.tidemark.pipelines;

import org.junit.jupiter.api.extension.RegisterExtension;

class IcebergColumnTypesTest extends ColumnTypesTest {
  @RegisterExtension final IcebergLake iceberg = new IcebergLake();
}
