package io.tidemark.transforms.sink.directory;

import io.tidemark.testkit.Lake;

class HdfsCommitTest extends CommitTest {
  HdfsCommitTest() {
    super(Lake.Kind.HDFS);
  }
}
