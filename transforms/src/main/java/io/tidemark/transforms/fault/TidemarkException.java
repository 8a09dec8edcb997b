package io.tidemark.transforms.fault;

import org.jspecify.annotations.Nullable;

/** A failure that was foreseen, with a message that can be shown as it is. */
public class TidemarkException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final Failure failure;

  public TidemarkException(String message) {
    this(Failure.Kind.PERMANENT, message, null);
  }

  public TidemarkException(Failure failure) {
    this(failure.kind(), failure.message(), null);
  }

  public TidemarkException(Failure.Kind kind, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.failure = new Failure(kind, message);
  }

  public Failure failure() {
    return failure;
  }
}
