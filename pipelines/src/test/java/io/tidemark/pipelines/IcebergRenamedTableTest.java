package io.tidemark.pipelines;

import org.junit.jupiter.api.extension.RegisterExtension;

class IcebergRenamedTableTest extends RenamedTableTest {
  @RegisterExtension final IcebergLake iceberg = new IcebergLake();
}
