package io.tidemark.transforms.merge.files;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.transforms.plan.DataFile;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FoldingTest {
  /** Each file is of another run, except that a plus joins those of one run. */
  @ParameterizedTest
  @CsvSource({
    "10 10 10 10 10, 0",
    "10 10 10 10 10 40, 6",
    "10 10 10 10 10 90, 0",
    "10+10+10+10+10+10+10+10 10, 0",
    "2000 2000 2000 2000 2000 29000+29000+29000, 0",
    "10 10 5000, 0",
    "10 10 300 5000, 3",
    "10 10 2000 90000, 0",
    "40000 40000 40000 40000 40000 40000, 0"
  })
  void similarAndTinyFilesAreFolded(String kilobytes, int folded) {
    List<DataFile> files = new ArrayList<>();
    for (String ofOneRun : kilobytes.split(" ", -1)) {
      int run = files.size();
      for (String size : ofOneRun.split("\\+", -1)) {
        files.add(DataFile.named("t", run, 0).holding(1, Long.parseLong(size) * 1000, null));
      }
    }

    assertThat(Folding.smallFiles(files)).hasSize(folded);
  }

  @ParameterizedTest
  @CsvSource({"9999,1,false", "10000,90000,true", "10000,90001,false"})
  void aFileIsFoldedOnceATenthOfItIsDeleted(long deleted, long remaining, boolean folds) {
    assertThat(Folding.hasTooManyDeletes(deleted, remaining)).isEqualTo(folds);
  }
}
