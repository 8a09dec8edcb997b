package io.tidemark.transforms.beam;

import java.io.Serializable;
import java.util.List;
import java.util.stream.StreamSupport;
import org.apache.beam.sdk.coders.Coder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.SerializableCoder;
import org.apache.beam.sdk.coders.VarIntCoder;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.SerializableBiFunction;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;

/**
 * Turns a function into a step. All share one class, since Beam generates code for each class when
 * a job starts.
 */
public final class BeamSteps {
  /** What a step makes of one element. */
  public interface Work<I, O> extends Serializable {
    List<O> on(I element, PipelineOptions options);
  }

  private BeamSteps() {}

  public static <I, O> PCollection<O> flatMap(
      PCollection<I> input, String name, Coder<O> coder, Work<I, O> work) {
    return input.apply(name, ParDo.of(new WorkFn<>(work))).setCoder(coder);
  }

  /** Applies a function to each key's values, which a shuffle first brings together. */
  public static <V, O> PCollection<O> perKey(
      PCollection<KV<Integer, V>> input,
      String shuffle,
      String name,
      Coder<O> coder,
      SerializableBiFunction<Integer, List<V>, List<O>> work) {
    return flatMap(
        input.apply(shuffle, GroupByKey.create()),
        name,
        coder,
        (group, options) ->
            work.apply(
                group.getKey(),
                StreamSupport.stream(group.getValue().spliterator(), false).toList()));
  }

  public static <T extends Serializable> Coder<KV<Integer, T>> keyed(Class<T> type) {
    return KvCoder.of(VarIntCoder.of(), SerializableCoder.of(type));
  }

  static final class WorkFn<I, O> extends DoFn<I, O> {
    private static final long serialVersionUID = 1L;
    private final Work<I, O> work;

    WorkFn(Work<I, O> work) {
      this.work = work;
    }

    @ProcessElement
    public void process(ProcessContext context) {
      work.on(context.element(), context.getPipelineOptions()).forEach(context::output);
    }
  }
}
