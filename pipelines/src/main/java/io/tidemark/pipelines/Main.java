package io.tidemark.pipelines;

import io.tidemark.transforms.fault.Background;
import io.tidemark.transforms.fault.Termination;
import io.tidemark.transforms.format.StoredFile;
import io.tidemark.transforms.format.StoredReport;
import io.tidemark.transforms.format.StoredSchema;
import io.tidemark.transforms.format.StoredSource;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.RunRecord;
import io.tidemark.transforms.store.Json;
import java.util.List;

/** The program. */
public final class Main {
  private Main() {}

  public static void main(String[] args) {
    Logging.configure();
    BeamOptions.loadOnlyWhatIsNeeded(List.of(args));
    // A second core is idle while Beam starts.
    Background.start(
        "start-up",
        () ->
            Json.prepare(
                StoredSource.class,
                StoredReport.class,
                StoredFile.class,
                StoredSchema.class,
                RunPlan.class,
                RunRecord.class));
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
