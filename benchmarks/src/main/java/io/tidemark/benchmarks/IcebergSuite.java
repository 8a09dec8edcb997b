package io.tidemark.benchmarks;

import java.util.List;

/** A first load to Iceberg, beside one to a folder. */
final class IcebergSuite {
  private IcebergSuite() {}

  static void run(Programs programs, Timer timer) throws Exception {
    String[] iceberg = programs.readingTo("iceberg:" + programs.output, "extract");
    // A first load has no deletes, so its data files are checked as a folder's are.
    timer.compare(
        "Full load",
        List.of(
            programs.load("To a folder", programs.tidemark(programs.reading("extract")), "true"),
            programs.load("To Iceberg", programs.tidemark(iceberg), "true")));
  }
}
