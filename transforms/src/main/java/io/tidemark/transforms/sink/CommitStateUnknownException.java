package io.tidemark.transforms.sink;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;

/** The step that commits got no clear answer. It may have taken effect, or may still do so. */
public final class CommitStateUnknownException extends TidemarkException {
  private static final long serialVersionUID = 1L;

  public CommitStateUnknownException(TidemarkException cause) {
    super(
        Failure.Kind.COMMIT_UNKNOWN,
        "The run may have committed. Data and watermark change together, so it is safe to run"
            + " again. "
            + cause.getMessage(),
        cause);
  }
}
