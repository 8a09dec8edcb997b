package io.tidemark.transforms;

import io.tidemark.options.ExtractOptions;
import io.tidemark.options.Launch;
import io.tidemark.transforms.beam.ExtractGraph;
import io.tidemark.transforms.factory.RunFactory;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.plan.ResolvedRun;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.values.PBegin;
import org.apache.beam.sdk.values.PCollection;

/**
 * Copies the tables of a run, by an {@link ExtractGraph}. If a table fails, the job fails after the
 * others have committed.
 */
public final class Extract extends PTransform<PBegin, PCollection<TableReport>> {
  private static final long serialVersionUID = 1L;

  private final Run run;

  private Extract(Run run) {
    this.run = run;
  }

  /**
   * Returns the whole extraction for a pipeline of your own. It yields each table's report once the
   * table is committed. As in a template launch, workers find the tables and the ranges do not
   * share a snapshot.
   *
   * @param options those of {@code extract}
   */
  public static PTransform<PBegin, PCollection<TableReport>> of(ExtractOptions options) {
    return new PTransform<>("Tidemark") {
      @Override
      public PCollection<TableReport> expand(PBegin begin) {
        Launch launch = Launch.insideOf(begin.getPipeline().getOptions());
        return plannedOnWorker(RunFactory.run(Purpose.EXTRACT, options, launch)).expand(begin);
      }
    };
  }

  /** Copies the run, whose snapshot must be held until the pipeline has finished. */
  public static Extract of(ResolvedRun resolved) {
    resolved.run().notes().launch(resolved.plan());
    return new Extract(resolved.run());
  }

  /** Copies a run whose tables are found by the first step, so that the launcher holds nothing. */
  public static Extract plannedOnWorker(Run run) {
    if (!run.settings().launch().isTemplate()) {
      run.output().prepareToWrite();
      run.notes().launch(null);
    }
    return new Extract(run);
  }

  @Override
  public PCollection<TableReport> expand(PBegin begin) {
    return ExtractGraph.of(run, begin);
  }
}
