package io.tidemark.pipelines;

import io.tidemark.testkit.IcebergTables;
import io.tidemark.testkit.Lake;
import java.io.IOException;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Gives a test a local folder of Iceberg tables as its output. */
final class IcebergLake implements BeforeEachCallback {
  Lake store;

  @Override
  public void beforeEach(ExtensionContext context) throws IOException {
    DatabaseTest test = (DatabaseTest) context.getRequiredTestInstance();
    store = Lake.on(Lake.Kind.LOCAL, test.temp);
    test.lake = IcebergTables.in(store, test.temp);
  }
}
