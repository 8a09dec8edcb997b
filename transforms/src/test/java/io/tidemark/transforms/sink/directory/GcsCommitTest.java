package io.tidemark.transforms.sink.directory;

import io.tidemark.testkit.Lake;

class GcsCommitTest extends CommitTest {
  GcsCommitTest() {
    super(Lake.Kind.GCS);
  }
}
