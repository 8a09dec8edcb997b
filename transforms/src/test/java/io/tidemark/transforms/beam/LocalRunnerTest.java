package io.tidemark.transforms.beam;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.ByteArrayCoder;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.state.StateSpec;
import org.apache.beam.sdk.state.StateSpecs;
import org.apache.beam.sdk.state.ValueState;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.Impulse;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.View;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.TupleTag;
import org.apache.beam.sdk.values.TupleTagList;
import org.joda.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class LocalRunnerTest {
  private static final List<Object> SEEN = new CopyOnWriteArrayList<>();

  private Pipeline pipeline;
  private PCollection<KV<Integer, String>> words;

  @BeforeEach
  void startGraph() {
    SEEN.clear();
    LocalRunner.Options options = PipelineOptionsFactory.as(LocalRunner.Options.class);
    options.setRunner(LocalRunner.class);
    options.setLanes(2);
    pipeline = Pipeline.create(options);
    words =
        BeamSteps.flatMap(
            pipeline.apply(Impulse.create()),
            "Words",
            BeamSteps.keyed(String.class),
            (none, given) -> {
              SEEN.add("started");
              return List.of(KV.of(1, "a"), KV.of(2, "b"), KV.of(1, "c"));
            });
  }

  @Test
  void eachKeyGetsItsValues() {
    BeamSteps.perKey(
        words,
        "Group",
        "Note",
        StringUtf8Coder.of(),
        (key, values) -> {
          SEEN.add(key + "=" + values);
          return List.of();
        });

    pipeline.run();

    assertThat(SEEN).containsExactlyInAnyOrder("started", "1=[a, c]", "2=[b]");
  }

  @Test
  void aSecondOutputIsRefused() {
    words.apply(
        "Odd",
        ParDo.of(new Identity())
            .withOutputTags(
                new TupleTag<>("main"), TupleTagList.of(new TupleTag<String>("other") {})));

    assertRefused();
  }

  @Test
  void aSideInputIsRefused() {
    words.apply(
        "Odd", ParDo.of(new Identity()).withSideInputs(words.apply("Odd view", View.asIterable())));

    assertRefused();
  }

  @Test
  void stateIsRefused() {
    words.apply("Odd", ParDo.of(new Stateful()));

    assertRefused();
  }

  @Test
  void windowsAreRefused() {
    words.apply("Odd", Window.into(FixedWindows.of(Duration.standardMinutes(1))));

    assertRefused();
  }

  @Test
  void keysThatOnlyTheirEncodingCanCompareAreRefused() {
    BeamSteps.flatMap(
            words,
            "Bytes",
            KvCoder.of(ByteArrayCoder.of(), StringUtf8Coder.of()),
            (word, given) -> List.of(KV.of(new byte[1], word.getValue())))
        .apply("Odd", GroupByKey.create());

    assertRefused();
  }

  private void assertRefused() {
    assertThatThrownBy(pipeline::run).hasMessageContainingAll("Odd", "--runner=DirectRunner");
    assertThat(SEEN).as("the steps that ran").isEmpty();
  }

  static final class Identity extends DoFn<KV<Integer, String>, String> {
    private static final long serialVersionUID = 1L;

    @ProcessElement
    public void process(ProcessContext context) {
      context.output(context.element().getValue());
    }
  }

  static final class Stateful extends DoFn<KV<Integer, String>, String> {
    private static final long serialVersionUID = 1L;

    @StateId("last")
    final StateSpec<ValueState<String>> last = StateSpecs.value();

    @ProcessElement
    public void process(ProcessContext context, @StateId("last") ValueState<String> state) {
      state.write(context.element().getValue());
    }
  }
}
