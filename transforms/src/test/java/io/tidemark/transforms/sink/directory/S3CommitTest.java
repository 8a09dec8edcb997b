package io.tidemark.transforms.sink.directory;

import io.tidemark.testkit.Lake;

class S3CommitTest extends CommitTest {
  S3CommitTest() {
    super(Lake.Kind.S3);
  }
}
