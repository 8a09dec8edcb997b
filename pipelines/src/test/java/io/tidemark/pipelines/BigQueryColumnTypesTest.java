package io.tidemark.pipelines;

import org.junit.jupiter.api.extension.RegisterExtension;

/** The same, with a dataset as the output. */
class BigQueryColumnTypesTest extends ColumnTypesTest {
  @RegisterExtension final Warehouse warehouse = new Warehouse();
}
