package io.tidemark.options;

/** The options cannot be acted on. The message names the cause and the fix. */
public final class BadOptionException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public BadOptionException(String message) {
    super(message);
  }
}
