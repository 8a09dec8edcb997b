package io.tidemark.pipelines;

import org.junit.jupiter.api.extension.RegisterExtension;

class IcebergGuardTest extends GuardTest {
  @RegisterExtension final IcebergLake iceberg = new IcebergLake();
}
