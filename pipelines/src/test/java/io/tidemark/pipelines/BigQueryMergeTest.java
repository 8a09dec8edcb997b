package io.tidemark.pipelines;

import org.junit.jupiter.api.extension.RegisterExtension;

/** After each merge the BigQuery table holds exactly the source's rows. */
@OnDirectRunner
class BigQueryMergeTest extends MergeTest {
  @RegisterExtension final Warehouse warehouse = new Warehouse();
}
