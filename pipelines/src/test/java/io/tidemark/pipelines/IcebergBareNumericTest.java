package io.tidemark.pipelines;

import org.junit.jupiter.api.extension.RegisterExtension;

class IcebergBareNumericTest extends BareNumericTest {
  @RegisterExtension final IcebergLake iceberg = new IcebergLake();
}
