package io.tidemark.transforms.run.commit;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.merge.files.Rewrite;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.sink.Draft;
import java.io.Serializable;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What passes from a target's outcomes to its commit. */
public sealed interface TargetWork extends Serializable {
  /** Returns the name of the target. */
  String target();

  /**
   * The one summary of a target.
   *
   * @param draft null if none of its tables was read
   * @param failures why each other table was not, by label
   */
  record Drafted(String target, @Nullable Draft draft, Map<String, Failure> failures)
      implements TargetWork {}

  /** A file to write again, with its position among the draft's rewrites. */
  record Pending(String target, int index, Rewrite rewrite) implements TargetWork {}

  /** A file that was written again. */
  record Rewritten(String target, int index, DataFile file) implements TargetWork {}

  /** A file that could not be. */
  record Broken(String target, Failure failure) implements TargetWork {}
}
