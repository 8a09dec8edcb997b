package io.tidemark.pipelines;

import org.junit.jupiter.api.extension.RegisterExtension;

/** The same slips, with a dataset as the output. */
@OnDirectRunner
class BigQuerySlipTest extends SlipTest {
  @RegisterExtension final Warehouse warehouse = new Warehouse();
}
