package io.tidemark.transforms.run;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.Outcome;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.Receipt;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.target.Output;

/** One lane's connection. It drains each range into a staged file, and never throws. */
public final class RangeCopier implements AutoCloseable {
  private static final Failure SKIPPED =
      new Failure(Failure.Kind.SKIPPED, "Not read, because of another failure.");
  private static final long MAX_ROW_GROUP_BYTES = 64L << 20;

  private final Run run;
  private final RunPlan plan;
  private final LiveRun live;
  private final Output output;
  private final RangeReader reader;

  public RangeCopier(Run run) {
    this.run = run;
    this.plan = run.plan();
    this.live = run.live();
    this.output = run.output();
    this.reader = run.source().reader(run.id(), plan.snapshot());
  }

  public Outcome copy(Range range) {
    Outcome outcome;
    try {
      if (range.failure() != null) {
        throw new TidemarkException(range.failure());
      }
      outcome = Outcome.of(range, run.withRetries(() -> attempt(range)));
    } catch (RuntimeException e) {
      outcome = Outcome.of(range, Failure.of(e));
    } catch (OutOfMemoryError e) {
      outcome =
          Outcome.of(
              range,
              new Failure(
                  Failure.Kind.PERMANENT,
                  "Java ran out of memory. Raise it, as with JAVA_OPTS=-Xmx2g, or lower"
                      + " --maxConnections."));
    }
    if (outcome.failure() != null && !SKIPPED.equals(outcome.failure())) {
      live.fail(range.table());
    }
    live.listener.finished(outcome);
    return outcome;
  }

  private Receipt attempt(Range range) {
    requireWanted(range);
    TablePlan table = plan.tables().get(range.table());
    TargetPlan target = plan.targetOf(table);
    long started = System.currentTimeMillis();
    RowShaper shaper = new RowShaper(table, target.drift().schema(), plan.snapshot().clock());
    // Each lane holds a row group, and needs room beside it for its pages and batches.
    long rowGroupBytes =
        Math.min(
            MAX_ROW_GROUP_BYTES,
            Runtime.getRuntime().maxMemory() / 8 / run.settings().load().readers());
    StagedFile file =
        new StagedFile(
            output.store(),
            output.target(target.name()).staging(target.expected(), run.id()),
            DataFile.newPath(DataFile.runFolder(target.expected() + 1), range.index()),
            target.drift().schema(),
            table.spec(),
            rowGroupBytes);
    try (file) {
      RangeReader.Substitutions substitutions =
          reader.read(
              table,
              range,
              batch -> {
                requireWanted(range);
                file.write(shaper.shape(batch));
                live.listener.read(range.table(), batch.rows());
              });
      return new Receipt(
          file.finish(),
          shaper.newestStamp(),
          range.filter() == null ? 0 : shaper.guardOnlyRows(),
          substitutions.infinities(),
          substitutions.invalidValues(),
          started,
          System.currentTimeMillis());
    } catch (RuntimeException e) {
      live.listener.read(range.table(), -file.rows());
      throw e;
    }
  }

  private void requireWanted(Range range) {
    if (live.hasFailed(range.table())
        || (live.anyHasFailed()
            && run.settings().load().onFailure() == LoadSettings.OnFailure.STOP)) {
      throw new TidemarkException(SKIPPED);
    }
  }

  @Override
  public void close() {
    reader.close();
  }
}
