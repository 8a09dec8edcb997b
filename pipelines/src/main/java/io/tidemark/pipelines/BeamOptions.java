package io.tidemark.pipelines;

import java.util.stream.Stream;
import org.apache.beam.runners.direct.DirectOptions;
import org.apache.beam.runners.direct.DirectRunner;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;

/** Beam's own options. */
final class BeamOptions {
  private BeamOptions() {}

  static boolean isKnown(String name) {
    String setter = "set" + Character.toUpperCase(name.charAt(0)) + name.substring(1);
    return PipelineOptionsFactory.getRegisteredOptions().stream()
        .flatMap(options -> Stream.of(options.getMethods()))
        .anyMatch(method -> method.getName().equals(setter));
  }

  /** The direct runner's defaults are made for tests. */
  static void tune(PipelineOptions options, int lanes) {
    if (options.getRunner().equals(DirectRunner.class)) {
      DirectOptions direct = options.as(DirectOptions.class);
      // A thread with no lane to read would spin.
      direct.setTargetParallelism(lanes);
      direct.setEnforceImmutability(false);
      direct.setEnforceEncodability(false);
    }
  }
}
