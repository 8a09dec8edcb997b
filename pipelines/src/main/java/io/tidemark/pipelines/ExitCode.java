package io.tidemark.pipelines;

/** How a command ended. */
enum ExitCode {
  DONE(0),
  FAILED(1),
  BAD_OPTIONS(2),
  CHECK_FAILED(3);

  final int number;

  ExitCode(int number) {
    this.number = number;
  }

  /** Returns the code of a command that checks something. A failure outranks a failed check. */
  static ExitCode ofCheck(boolean failed, boolean passed) {
    return failed ? FAILED : passed ? DONE : CHECK_FAILED;
  }
}
