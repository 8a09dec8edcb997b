package io.tidemark.options;

import java.io.Serializable;
import java.util.Map;
import org.apache.beam.sdk.options.PipelineOptions;

/**
 * Where a job's steps run.
 *
 * @param waits whether the launcher outlives the job. It does not in a template launch
 * @param repeats whether the launcher runs the job again and again
 */
public record Launch(Workers workers, boolean waits, boolean repeats) implements Serializable {
  public static final Launch LOCAL = new Launch(Workers.IN_PROCESS, true);

  /** What the workers share with the launcher. */
  public enum Workers {
    /** The workers are threads of the launcher, and share everything. */
    IN_PROCESS,
    /** The workers may share a disk or an environment variable, but the launcher cannot tell. */
    CLUSTER,
    /** The workers share only the options. */
    CLOUD
  }

  /** Returns the launch of a transform in a user's own pipeline, whose launcher may not wait. */
  public static Launch insideOf(PipelineOptions pipeline) {
    return new Launch(
        Map.of("DirectRunner", Workers.IN_PROCESS, "DataflowRunner", Workers.CLOUD)
            .getOrDefault(pipeline.getRunner().getSimpleName(), Workers.CLUSTER),
        false);
  }

  public boolean isInProcess() {
    return workers == Workers.IN_PROCESS;
  }

  /** Whether the launcher only submits a job, which starts after the launcher has ended. */
  public boolean isTemplate() {
    return workers == Workers.CLOUD && !waits;
  }

  public Launch(Workers workers, boolean waits) {
    this(workers, waits, false);
  }

  public Launch repeating(boolean again) {
    return new Launch(workers, waits, again);
  }
}
