package io.tidemark.pipelines;

import io.tidemark.transforms.fault.Termination;
import java.util.List;

/** The program. */
public final class Main {
  private Main() {}

  public static void main(String[] args) {
    Logging.configure();
    BeamOptions.loadOnlyWhatIsNeeded(List.of(args));
    Thread onSignal = new Thread(Termination::begin, "tidemark-termination");
    Runtime.getRuntime().addShutdownHook(onSignal);
    int exitCode = CommandLine.run(List.of(args), Terminal.ofProcess());
    try {
      Runtime.getRuntime().removeShutdownHook(onSignal);
    } catch (IllegalStateException alreadyEnding) {
      return;
    }
    // Returning on success lets a host such as Maven carry on.
    if (exitCode != 0) {
      System.exit(exitCode);
    }
  }
}
