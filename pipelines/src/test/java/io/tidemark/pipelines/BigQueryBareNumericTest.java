package io.tidemark.pipelines;

import org.junit.jupiter.api.extension.RegisterExtension;

/** The same, with a dataset as the output. */
@OnDirectRunner
class BigQueryBareNumericTest extends BareNumericTest {
  @RegisterExtension final Warehouse warehouse = new Warehouse();
}
