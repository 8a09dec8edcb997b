package io.tidemark.transforms.fault;

import java.io.Serializable;

/**
 * Why a step did not finish.
 *
 * @param message for the user: the cause and, where there is one, the fix
 */
public record Failure(Kind kind, String message) implements Serializable {
  /** What the caller may do about it. */
  public enum Kind {
    /** Trying again gives the same result. */
    PERMANENT,
    /** The same step may succeed on a fresh connection. */
    PASSING,
    /** The run's view of the source is gone; only a new plan can succeed. */
    SNAPSHOT_LOST,
    /** The step was not tried, because another one failed. */
    SKIPPED
  }

  /** Describes any exception. One that is not ours keeps its class name, as it may be a bug. */
  public static Failure of(Throwable thrown) {
    for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
      if (cause instanceof TidemarkException ours) {
        return ours.failure();
      }
    }
    return new Failure(Kind.PERMANENT, "Unexpected error: " + thrown);
  }
}
