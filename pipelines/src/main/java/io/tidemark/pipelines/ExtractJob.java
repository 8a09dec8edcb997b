package io.tidemark.pipelines;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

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
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.ResolvedRun;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.RunListener;
import io.tidemark.transforms.run.Verdict;
import io.tidemark.transforms.run.Verification;
import io.tidemark.transforms.store.Store;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.beam.sdk.Pipeline;

/** Launches the pipeline and waits for it. A run that loses its snapshot is planned again. */
public final class ExtractJob {
  private final ExtractOptions options;
  private final ExtractSettings settings;
  private final RunListener listener;
  private boolean hasConnected;

  /** The snapshot was lost after the pipeline had started. */
  private static final class SnapshotLostException extends TidemarkException {
    private static final long serialVersionUID = 1L;

    final RunRecord record;

    SnapshotLostException(RunRecord record, Failure cause) {
      super(cause);
      this.record = record;
    }
  }

  /** Validates the options, or throws {@link BadOptionException}. */
  public ExtractJob(ExtractOptions options, RunListener listener) {
    this.options = options;
    this.settings = ExtractSettings.from(options);
    this.listener = listener;
    BeamOptions.tune(options, settings.load().readers());
  }

  /** Returns what the last attempt did. Throws if that never got as far as its tables. */
  public RunRecord extract() {
    try {
      return withRetries(Purpose.EXTRACT, this::launch);
    } catch (SnapshotLostException e) {
      return e.record;
    }
  }

  /** Compares the stored tables with the source, and tells {@code onFailure} of those it cannot. */
  public List<Verdict> verify(Consumer<TableReport> onFailure) {
    return withRetries(
        Purpose.VERIFY,
        resolved -> {
          Store temporary =
              Store.at(
                  requireNonNullElse(
                      options.getTempLocation(), System.getProperty("java.io.tmpdir")));
          String folder = "tidemark-verify-" + resolved.run().id();
          try {
            temporary.createPrivateFolder(folder);
            Verification verification = new Verification(resolved, temporary.locate(folder));
            return verification.compare(launch(verification.copy()), onFailure);
          } finally {
            temporary.delete(folder);
          }
        });
  }

  private <T> T withRetries(Purpose purpose, Function<ResolvedRun, T> work) {
    return Run.create(settings)
        .retry()
        .on(
            Set.of(Failure.Kind.PASSING, Failure.Kind.SNAPSHOT_LOST),
            () -> {
              try (ResolvedRun resolved =
                  ResolvedRun.resolve(
                      Run.create(settings), purpose, listener, () -> hasConnected = true)) {
                return work.apply(resolved);
              } catch (TidemarkException e) {
                throw (hasConnected || settings.load().retriesFirstConnection())
                    ? e
                    : new TidemarkException(Failure.Kind.PERMANENT, e.failure().message(), e);
              }
            },
            listener::retrying);
  }

  private RunRecord launch(ResolvedRun resolved) {
    RunPlan plan = resolved.plan();
    if (plan.tables().isEmpty()
        || (!plan.refused().isEmpty()
            && settings.load().onFailure() == LoadSettings.OnFailure.STOP)) {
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
    RunRecord record = runPipeline(resolved);
    if (record.snapshotLost() != null) {
      throw new SnapshotLostException(record, record.snapshotLost());
    }
    return record;
  }

  private RunRecord runPipeline(ResolvedRun resolved) {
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
