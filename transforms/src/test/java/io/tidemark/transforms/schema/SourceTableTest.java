package io.tidemark.transforms.schema;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class SourceTableTest {
  private static SourceTable table(String condition, String storage, long bytes) {
    SourceTable.Part part =
        new SourceTable.Part(List.of("2"), "t", condition, "true", storage, bytes, 0, 0);
    return new SourceTable.Builder("public", "t", "public.t", "t").parts(List.of(part)).build();
  }

  @Test
  void aRewriteOrOtherBoundsChangeTheShapeButGrowthDoesNot() {
    SourceTable planned = table("id < 5", "100", 8192);
    assertThat(table("id < 5", "100", 16384).hasSameShape(planned)).isTrue();
    assertThat(table("id < 5", "101", 8192).hasSameShape(planned)).isFalse();
    assertThat(table("id < 9", "100", 8192).hasSameShape(planned)).isFalse();
  }
}
