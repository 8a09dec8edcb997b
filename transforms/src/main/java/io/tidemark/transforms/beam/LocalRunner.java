package io.tidemark.transforms.beam;

import static java.util.Objects.requireNonNull;
import static org.apache.beam.sdk.util.SerializableUtils.deserializeFromByteArray;
import static org.apache.beam.sdk.util.SerializableUtils.serializeToByteArray;

import io.tidemark.transforms.fault.Parallel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.beam.runners.core.DoFnRunner;
import org.apache.beam.runners.core.DoFnRunners;
import org.apache.beam.runners.core.NullSideInputReader;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.PipelineRunner;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.metrics.MetricResults;
import org.apache.beam.sdk.options.Default;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.runners.TransformHierarchy;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.DoFnSchemaInformation;
import org.apache.beam.sdk.transforms.Flatten;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.Impulse;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.reflect.DoFnInvoker;
import org.apache.beam.sdk.transforms.reflect.DoFnInvokers;
import org.apache.beam.sdk.transforms.reflect.DoFnSignature;
import org.apache.beam.sdk.transforms.reflect.DoFnSignatures;
import org.apache.beam.sdk.util.WindowedValueMultiReceiver;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.TupleTag;
import org.apache.beam.sdk.values.WindowedValue;
import org.apache.beam.sdk.values.WindowedValues;
import org.apache.beam.sdk.values.WindowingStrategy;

/**
 * Runs Tidemark's graph in this process, a step at a time, with a thread for each lane. It refuses
 * any graph that needs more than that.
 *
 * <p>Beam's direct runner is made for tests. It takes most of a second to start, and keeps a core
 * busy whenever it has fewer bundles than threads, which slows DuckDB and the database beside it.
 */
public final class LocalRunner extends PipelineRunner<PipelineResult> {
  private final PipelineOptions options;

  private LocalRunner(PipelineOptions options) {
    this.options = options;
  }

  /** Beam calls this. */
  public static LocalRunner fromOptions(PipelineOptions options) {
    return new LocalRunner(options);
  }

  /** How many bundles run at a time. */
  public interface Options extends PipelineOptions {
    @Default.Integer(1)
    int getLanes();

    void setLanes(int value);
  }

  @Override
  public PipelineResult run(Pipeline pipeline) {
    List<TransformHierarchy.Node> steps = new ArrayList<>();
    pipeline.traverseTopologically(
        new Pipeline.PipelineVisitor.Defaults() {
          @Override
          public void visitPrimitiveTransform(TransformHierarchy.Node step) {
            if (!supports(step)) {
              throw new UnsupportedOperationException(
                  step.getFullName() + " needs --runner=DirectRunner.");
            }
            steps.add(step);
          }
        });
    Map<PCollection<?>, List<List<Object>>> bundles = new HashMap<>();
    for (TransformHierarchy.Node step : steps) {
      List<List<Object>> input = new ArrayList<>();
      step.getInputs().values().forEach(each -> input.addAll(requireNonNull(bundles.get(each))));
      bundles.put(step.getOutputs().values().iterator().next(), evaluate(step, input));
    }
    return new Done();
  }

  /**
   * Whether a step is one of these. Only the global window can then occur.
   *
   * <ul>
   *   <li>An impulse or a flatten.
   *   <li>A grouping by keys whose {@code equals} agrees with their encoding.
   *   <li>A function with one output, and no side input, state, timer or restriction.
   * </ul>
   */
  private static boolean supports(TransformHierarchy.Node step) {
    PTransform<?, ?> transform = step.getTransform();
    if (transform instanceof ParDo.MultiOutput<?, ?> parDo) {
      DoFnSignature signature = DoFnSignatures.signatureForDoFn(parDo.getFn());
      return step.getOutputs().size() == 1
          && parDo.getSideInputs().isEmpty()
          && !signature.usesState()
          && !signature.usesTimers()
          && !signature.processElement().isSplittable()
          && signature.processElement().getSchemaElementParameters().isEmpty();
    } else if (transform instanceof GroupByKey) {
      return ((KvCoder<?, ?>) step.getInputs().values().iterator().next().getCoder())
          .getKeyCoder()
          .consistentWithEquals();
    }
    return transform instanceof Impulse || transform instanceof Flatten.PCollections;
  }

  private List<List<Object>> evaluate(TransformHierarchy.Node step, List<List<Object>> bundles) {
    PTransform<?, ?> transform = step.getTransform();
    if (transform instanceof ParDo.MultiOutput<?, ?> parDo) {
      return inParallel(parDo.getFn(), bundles);
    } else if (transform instanceof GroupByKey) {
      Map<Object, List<Object>> groups = new LinkedHashMap<>();
      for (Object element : bundles.stream().flatMap(List::stream).toList()) {
        KV<?, ?> pair = (KV<?, ?>) element;
        groups.computeIfAbsent(pair.getKey(), key -> new ArrayList<>()).add(pair.getValue());
      }
      return groups.entrySet().stream()
          .map(group -> List.<Object>of(KV.of(group.getKey(), group.getValue())))
          .toList();
    }
    return transform instanceof Impulse ? List.of(List.of(new byte[0])) : bundles;
  }

  private List<List<Object>> inParallel(DoFn<?, ?> function, List<List<Object>> bundles) {
    // A function may keep state, such as a connection, so bundles do not share one.
    byte[] serialized = bundles.size() > 1 ? serializeToByteArray(function) : null;
    IntFunction<Object> copy =
        i -> i == 0 ? function : deserializeFromByteArray(requireNonNull(serialized), "a step");
    return Parallel.map(
        IntStream.range(0, bundles.size()).boxed().toList(),
        options.as(Options.class).getLanes(),
        i -> process((DoFn<?, ?>) copy.apply(i), bundles.get(i)));
  }

  // The null arguments are needed only for state, timers and side inputs.
  @SuppressWarnings({"unchecked", "NullAway"})
  private <I, O> List<Object> process(DoFn<I, O> function, List<Object> bundle) {
    List<Object> output = new ArrayList<>();
    WindowedValueMultiReceiver receiver =
        new WindowedValueMultiReceiver() {
          @Override
          public <T> void output(TupleTag<T> tag, WindowedValue<T> value) {
            output.add(value.getValue());
          }
        };
    DoFnInvoker<I, O> invoker = DoFnInvokers.tryInvokeSetupFor(function, options);
    try {
      DoFnRunner<I, O> runner =
          DoFnRunners.simpleRunner(
              options,
              function,
              NullSideInputReader.empty(),
              receiver,
              new TupleTag<>(),
              List.of(),
              null,
              null,
              Map.of(),
              WindowingStrategy.globalDefault(),
              DoFnSchemaInformation.create(),
              Map.of());
      runner.startBundle();
      bundle.forEach(
          element -> runner.processElement(WindowedValues.valueInGlobalWindow((I) element)));
      runner.finishBundle();
    } finally {
      invoker.invokeTeardown();
    }
    return output;
  }

  private record Done() implements PipelineResult {
    @Override
    public State getState() {
      return State.DONE;
    }

    @Override
    public State cancel() {
      return State.DONE;
    }

    @Override
    public State waitUntilFinish(org.joda.time.Duration duration) {
      return State.DONE;
    }

    @Override
    public State waitUntilFinish() {
      return State.DONE;
    }

    @Override
    public MetricResults metrics() {
      throw new UnsupportedOperationException("This runner keeps no metrics.");
    }
  }
}
