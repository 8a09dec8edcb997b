package io.tidemark.pipelines;

import com.google.common.collect.Sets;
import io.tidemark.options.ExtractOptions;
import io.tidemark.options.Launch;
import io.tidemark.options.ModelOptions;
import io.tidemark.transforms.Extract;
import io.tidemark.transforms.Models;
import io.tidemark.transforms.RunModel;
import io.tidemark.transforms.beam.LocalRunner;
import io.tidemark.transforms.factory.RunFactory;
import io.tidemark.transforms.model.ModelRun;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.Run;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.beam.runners.direct.DirectRunner;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.runners.AppliedPTransform;
import org.apache.beam.sdk.runners.PTransformOverride;
import org.apache.beam.sdk.transforms.Flatten;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.util.construction.PTransformReplacements;
import org.apache.beam.sdk.util.construction.SingleInputOutputOverrideFactory;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PCollectionList;

/**
 * Runs the graph of a template launch on another runner. Every step gets its input twice, and the
 * next one sees what both tries made of it, which is more than any runner asks.
 */
public final class RepeatedSteps {
  private static final Launch TEMPLATE = new Launch(Launch.Workers.CLOUD, false);
  private static final Set<String> STEPS =
      Set.of("Split ranges", "Merge", "Rewrite files", "Commit");

  private RepeatedSteps() {}

  public static void main(String[] args) {
    ExtractOptions options = (ExtractOptions) Arguments.parse(Command.EXTRACT, List.of(args));
    run(describe(options), options);
  }

  static Run describe(ExtractOptions options) {
    return RunFactory.run(Purpose.EXTRACT, options, TEMPLATE);
  }

  static void run(Run described, ExtractOptions options) {
    useABeamRunner(options);
    Runners.tune(options, described.settings().load().readers(), List.of());
    Pipeline pipeline = Pipeline.create(options);
    pipeline.apply(Extract.plannedOnWorker(described));
    runRepeating(pipeline, STEPS);
  }

  static void runModel(ModelOptions options) {
    ModelRun described = Models.describe(Purpose.EXTRACT, options, TEMPLATE);
    useABeamRunner(options);
    Runners.tune(options, described.lanes(), List.of());
    Pipeline pipeline = Pipeline.create(options);
    pipeline.apply(RunModel.of(described));
    runRepeating(
        pipeline,
        Sets.union(
            STEPS, Set.of("Steps from", "List files", "Split files", "Join buckets", "Finish")));
  }

  private static void useABeamRunner(PipelineOptions options) {
    if (options.getRunner().equals(LocalRunner.class)) {
      options.setRunner(DirectRunner.class);
    }
  }

  private static void runRepeating(Pipeline pipeline, Set<String> steps) {
    Set<String> repeated = new HashSet<>();
    pipeline.replaceAll(
        List.of(
            PTransformOverride.of(
                step ->
                    step.getTransform() instanceof ParDo.SingleOutput
                        && !step.getFullName().contains("Twice")
                        && steps.stream().anyMatch(step.getFullName()::contains),
                new Twice<Object, Object>(repeated))));
    if (!steps.stream().allMatch(repeated.toString()::contains)) {
      throw new IllegalStateException("Only these steps were found: " + repeated);
    }
    pipeline.run().waitUntilFinish();
  }

  private static final class Twice<I, O>
      extends SingleInputOutputOverrideFactory<
          PCollection<I>, PCollection<O>, PTransform<PCollection<I>, PCollection<O>>> {
    private final Set<String> repeated;

    Twice(Set<String> repeated) {
      this.repeated = repeated;
    }

    @Override
    public PTransformReplacement<PCollection<I>, PCollection<O>> getReplacementTransform(
        AppliedPTransform<
                PCollection<I>, PCollection<O>, PTransform<PCollection<I>, PCollection<O>>>
            step) {
      repeated.add(step.getFullName());
      @SuppressWarnings("unchecked")
      PCollection<O> output = (PCollection<O>) step.getOutputs().values().iterator().next();
      return PTransformReplacement.of(
          PTransformReplacements.getSingletonMainInput(step),
          PTransform.compose(
              input ->
                  PCollectionList.of(input)
                      .and(input)
                      .apply(Flatten.pCollections())
                      .apply("Twice", step.getTransform())
                      .setCoder(output.getCoder())));
    }
  }
}
