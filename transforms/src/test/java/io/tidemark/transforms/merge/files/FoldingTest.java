package io.tidemark.transforms.merge.files;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.transforms.plan.DataFile;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FoldingTest {
  @ParameterizedTest
  @CsvSource({
    "10 10 10 10 10 10 10, 0",
    "10 10 10 10 10 10 10 10, 8",
    "10 10 10 10 10 10 10 90, 0",
    "10 10 5000, 0",
    "10 10 300 5000, 3",
    "10 10 2000 90000, 0",
    "40000 40000 40000 40000 40000 40000 40000 40000, 0"
  })
  void similarAndTinyFilesAreFolded(String kilobytes, int folded) {
    List<DataFile> files =
        Stream.of(kilobytes.split(" ", -1))
            .map(size -> DataFile.named("t", 1, 0).holding(1, Long.parseLong(size) * 1000, null))
            .toList();

    assertThat(Folding.smallFiles(files)).hasSize(folded);
  }

  @ParameterizedTest
  @CsvSource({"9999,1,false", "10000,90000,true", "10000,90001,false"})
  void aFileIsFoldedOnceATenthOfItIsDeleted(long deleted, long remaining, boolean folds) {
    assertThat(Folding.hasTooManyDeletes(deleted, remaining)).isEqualTo(folds);
  }
}
