package io.tidemark.pipelines;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.ExtractOptions;
import io.tidemark.options.ExtractSettings;
import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.Extract;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.RunRecord;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.run.Committer;
import io.tidemark.transforms.run.ResolvedRun;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.RunListener;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;
import org.jspecify.annotations.Nullable;

/** Launches the pipeline and waits for it. A run that loses its snapshot is planned again. */
public final class ExtractJob {
  private final ExtractOptions options;
  private final ExtractSettings settings;
  private final RunListener listener;
  private boolean hasConnected;
  private @Nullable RunRecord last;

  /** Validates the options, or throws {@link BadOptionException}. */
  public ExtractJob(ExtractOptions options, RunListener listener) {
    this.options = options;
    this.settings = ExtractSettings.from(options);
    this.listener = listener;
  }

  /** Returns what the last attempt did. Throws if that never got as far as its tables. */
  public RunRecord run() {
    BeamOptions.tune(options, settings.load().readers());
    try {
      return Run.create(settings)
          .retry()
          .on(
              Set.of(Failure.Kind.PASSING, Failure.Kind.SNAPSHOT_LOST),
              this::attempt,
              listener::retrying);
    } catch (TidemarkException e) {
      if (last == null) {
        throw e;
      }
      return last;
    }
  }

  private RunRecord attempt() {
    last = null;
    try (ResolvedRun resolved =
        ResolvedRun.resolve(Run.create(settings), true, listener, () -> hasConnected = true)) {
      RunPlan plan = resolved.plan();
      boolean stops =
          !plan.refused().isEmpty() && settings.load().onFailure() == LoadSettings.OnFailure.STOP;
      last = (stops || plan.tables().isEmpty()) ? notStarted(plan) : launch(resolved);
    } catch (TidemarkException e) {
      throw (hasConnected || settings.load().retriesFirstConnection())
          ? e
          : new TidemarkException(Failure.Kind.PERMANENT, e.failure().message(), e);
    }
    if (last.snapshotLost() != null) {
      throw new TidemarkException(last.snapshotLost());
    }
    return last;
  }

  private static RunRecord notStarted(RunPlan plan) {
    Stream<TableReport> stopped =
        plan.tables().stream()
            .map(
                table ->
                    TableReport.failed(table.label(), table.spec().target(), Committer.STOPPED));
    return new RunRecord(
        plan.runId(),
        plan.snapshot().id() != null,
        Stream.concat(plan.refused().stream(), stopped).toList(),
        null);
  }

  private RunRecord launch(ResolvedRun resolved) {
    Run run = resolved.run();
    try {
      Pipeline pipeline = Pipeline.create(options);
      pipeline.apply(Extract.of(resolved));
      pipeline.run().waitUntilFinish();
      return requireNonNull(run.record(), "the pipeline ended without a record");
    } catch (RuntimeException e) {
      // The last step throws when a table has failed, and the record says which.
      RunRecord record = run.record();
      if (record == null) {
        throw new TidemarkException(Failure.Kind.PERMANENT, Failure.of(e).message(), e);
      }
      return record;
    } finally {
      run.forget();
    }
  }
}
