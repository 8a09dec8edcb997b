package io.tidemark.pipelines;

import org.junit.jupiter.api.extension.RegisterExtension;

/** Promises 1 and 2 without the guard, with a dataset as the output. */
@OnDirectRunner
class BigQueryLastUpdatedFilterTest extends LastUpdatedFilterTest {
  @RegisterExtension final Warehouse warehouse = new Warehouse();
}
