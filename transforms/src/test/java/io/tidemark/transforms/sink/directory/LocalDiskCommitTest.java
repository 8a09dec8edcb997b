package io.tidemark.transforms.sink.directory;

import io.tidemark.testkit.Lake;

class LocalDiskCommitTest extends CommitTest {
  LocalDiskCommitTest() {
    super(Lake.Kind.LOCAL);
  }
}
