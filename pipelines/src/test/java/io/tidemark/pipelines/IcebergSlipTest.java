package io.tidemark.pipelines;

import org.junit.jupiter.api.extension.RegisterExtension;

class IcebergSlipTest extends SlipTest {
  @RegisterExtension final IcebergLake iceberg = new IcebergLake();
}
