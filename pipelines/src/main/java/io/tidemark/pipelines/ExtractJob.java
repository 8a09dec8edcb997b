package io.tidemark.pipelines;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.ExtractOptions;
import io.tidemark.options.OptionText;
import io.tidemark.transforms.Extract;
import io.tidemark.transforms.factory.RunFactory;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Termination;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.maintenance.Verdict;
import io.tidemark.transforms.maintenance.Verification;
import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.run.Attempts;
import io.tidemark.transforms.run.Conclusion;
import io.tidemark.transforms.run.Passes;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.RunFiles;
import io.tidemark.transforms.run.RunListener;
import io.tidemark.transforms.run.plan.ResolvedRun;
import io.tidemark.transforms.store.FolderStore;
import io.tidemark.transforms.store.Store;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Launches the pipeline and waits for it. A run that loses its snapshot is planned again, and so is
 * a contested table.
 */
public final class ExtractJob {
  private final ExtractOptions options;
  private final Run model;
  private final RunListener listener;

  /** The snapshot was lost after the pipeline had started. */
  private static final class SnapshotLostException extends TidemarkException {
    private static final long serialVersionUID = 1L;

    final RunResult record;

    SnapshotLostException(RunResult record, Failure cause) {
      super(cause);
      this.record = record;
    }
  }

  /** Validates the options, or throws {@link BadOptionException}. */
  public ExtractJob(Purpose purpose, ExtractOptions options, RunListener listener) {
    this.options = options;
    this.model = RunFactory.run(purpose, options, Runners.launchOf(options));
    this.listener = listener;
    Runners.tune(options, model.settings().load().readers(), model.settings().extensions().jars());
  }

  /**
   * Returns what the last attempt did, or null if the job was only described, as in a template
   * launch. Throws if it never got as far as its tables.
   */
  public @Nullable RunResult extract() {
    if (!model.settings().launch().waits()) {
      Runners.start(options, Extract.plannedOnWorker(model));
      return null;
    }
    return Passes.of(model, listener, this::extractPass);
  }

  private RunResult extractPass(Run pass) {
    try (Attempts attempts = new Attempts(pass, listener)) {
      if (model.settings().load().plansOnWorker()) {
        Run run = attempts.get();
        return await(run, Extract.plannedOnWorker(run));
      }
      return ResolvedRun.retrying(attempts, listener, this::launch);
    } catch (SnapshotLostException e) {
      return e.record;
    }
  }

  /** Compares the stored tables with the source, and tells {@code onFailure} of those it cannot. */
  public List<Verdict> verify(Consumer<TableReport> onFailure) {
    String given = OptionText.optional(options.getTempLocation());
    if (model.settings().load().plansOnWorker()) {
      throw new BadOptionException(
          "verify compares in the launcher, so it needs --planOn=launcher and cannot be a"
              + " template.");
    } else if (given == null && !model.settings().launch().isInProcess()) {
      throw new BadOptionException(
          "On a cluster, verify needs a --tempLocation that all workers share, with room for the"
              + " tables.");
    }
    Store temporary =
        model.stores().at(requireNonNullElse(given, System.getProperty("java.io.tmpdir")));
    List<Verdict> verdicts = new ArrayList<>();
    Passes.of(model, listener, pass -> verifyPass(pass, temporary, verdicts::add)).tables().stream()
        .filter(table -> table.status() != TableReport.Status.COMMITTED)
        .forEach(onFailure);
    return verdicts;
  }

  private RunResult verifyPass(Run pass, Store temporary, Consumer<Verdict> onVerdict) {
    try (Attempts attempts = new Attempts(pass, listener)) {
      return ResolvedRun.retrying(
          attempts,
          listener,
          resolved -> {
            String folder = "tidemark-verify-" + resolved.run().id();
            try (Termination.Registration onSignal =
                Termination.register(() -> temporary.delete(folder))) {
              if (temporary instanceof FolderStore folders) {
                folders.createPrivateFolder(folder);
              }
              Verification verification = new Verification(resolved, temporary.locate(folder));
              return verification.compare(launch(verification.copy()), onVerdict);
            } finally {
              temporary.delete(folder);
            }
          });
    }
  }

  private RunResult launch(ResolvedRun resolved) {
    RunResult unread = Conclusion.resultIfNothingIsToBeRead(resolved.run(), resolved.plan());
    RunResult record = unread != null ? unread : await(resolved.run(), Extract.of(resolved));
    if (record.snapshotLost() != null) {
      throw new SnapshotLostException(record, resolved.rootCause(record.snapshotLost()));
    }
    return record;
  }

  private RunResult await(Run run, Extract extract) {
    RunFiles notes = run.notes();
    RunResult record = null;
    try {
      RuntimeException failure = Runners.await(options, extract);
      // The last step throws when a table has failed, and the record says which.
      record = notes.record();
      if (record == null) {
        notes.throwRefusal();
        throw failure;
      }
      return record;
    } finally {
      notes.forget(record);
    }
  }
}
