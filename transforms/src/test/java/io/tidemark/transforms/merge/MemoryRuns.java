package io.tidemark.transforms.merge;

import io.tidemark.options.ExtractOptions;
import io.tidemark.options.Launch;
import io.tidemark.testkit.Lake;
import io.tidemark.transforms.factory.RunFactory;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.RunResult;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.run.Endpoints;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.RunListener;
import io.tidemark.transforms.run.commit.Committer;
import io.tidemark.transforms.run.commit.MergeSteps;
import io.tidemark.transforms.run.plan.Planning;
import io.tidemark.transforms.run.plan.ResolvedRun;
import io.tidemark.transforms.run.read.RangeCopier;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.source.Source;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.beam.sdk.options.PipelineOptionsFactory;

/**
 * Runs the steps of an extraction one after the other, from a source in memory to a real output.
 */
final class MemoryRuns {
  private MemoryRuns() {}

  static TableReport extract(Source source, Lake lake, List<String> more) {
    List<String> words =
        new ArrayList<>(
            List.of(
                "--jdbcUrl=jdbc:postgresql://unused/db",
                "--tables=t",
                "--maxConnections=2",
                "--retryCount=0",
                "--output=" + lake.location()));
    words.addAll(lake.options());
    words.addAll(more);
    Run configured =
        RunFactory.run(
            Purpose.EXTRACT,
            PipelineOptionsFactory.fromArgs(words.toArray(String[]::new)).as(ExtractOptions.class),
            Launch.LOCAL);
    Run run =
        configured.with(
            new Endpoints() {
              @Override
              public Source source(Run asking) {
                return source;
              }

              @Override
              public Output output(Run asking) {
                return configured.endpoints().output(asking);
              }
            });
    try {
      return ResolvedRun.retrying(
              () -> run, RunListener.NONE, resolved -> planReadAndCommit(run, resolved.plan()))
          .tables()
          .get(0);
    } finally {
      run.forget();
    }
  }

  private static RunResult planReadAndCommit(Run run, RunPlan resolved) {
    run.notes().launch(resolved);
    List<Range> ranges = new Planning(run).lanes(null).stream().flatMap(List::stream).toList();
    try (RangeCopier copier = new RangeCopier(run, RunListener.NONE)) {
      MergeSteps steps = new MergeSteps(run);
      return new Committer(run)
          .commit(
              steps.merge(0, ranges.stream().map(copier::copy).toList()).stream()
                  .map(steps::rewrite)
                  .toList());
    } catch (TidemarkException tableFailed) {
      return Objects.requireNonNull(run.notes().record(), tableFailed.getMessage());
    }
  }
}
