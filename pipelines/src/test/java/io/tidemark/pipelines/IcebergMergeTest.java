package io.tidemark.pipelines;

import org.junit.jupiter.api.extension.RegisterExtension;

class IcebergMergeTest extends MergeTest {
  @RegisterExtension final IcebergLake iceberg = new IcebergLake();
}
