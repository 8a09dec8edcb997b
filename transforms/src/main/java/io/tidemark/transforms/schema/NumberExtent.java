package io.tidemark.transforms.schema;

import io.tidemark.transforms.fault.Failure;
import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/**
 * How many digits a set of numbers needs.
 *
 * @param integerDigits the most digits before the decimal point
 * @param scale the most digits after it, without trailing zeros
 * @param finite false if one of them is NaN or an infinity
 */
public record NumberExtent(int integerDigits, int scale, boolean finite) {
  public static final NumberExtent NONE = new NumberExtent(0, 0, true);

  /**
   * Ends the attempt that meets a number which its column's {@link TableSpec#provisional} type
   * cannot hold.
   */
  public static final Failure NEEDED =
      new Failure(
          Failure.Kind.SNAPSHOT_LOST,
          "A number with no declared precision needs a wider type, so the numbers are measured"
              + " first.");

  public static NumberExtent of(String text) {
    try {
      BigDecimal number = new BigDecimal(text).stripTrailingZeros();
      return number.signum() == 0
          ? NONE
          : new NumberExtent(
              Math.max(0, number.precision() - number.scale()), Math.max(0, number.scale()), true);
    } catch (NumberFormatException notFinite) {
      return new NumberExtent(0, 0, false);
    }
  }

  public NumberExtent plus(NumberExtent other) {
    return new NumberExtent(
        Math.max(integerDigits, other.integerDigits),
        Math.max(scale, other.scale),
        finite && other.finite);
  }

  /**
   * Returns the given type if it holds the finite numbers, or else a wider decimal, or null if
   * there is none.
   */
  public @Nullable ColumnType widen(ColumnType type) {
    // An integer type holds only some of the numbers that have its most digits.
    if (scale <= type.scale()
        && integerDigits <= type.precision() - type.scale() - (type.isInteger() ? 1 : 0)) {
      return type;
    }
    int decimals = Math.max(Math.max(scale, type.scale()), ColumnType.USUAL_NUMBER.scale());
    return integerDigits + decimals > ColumnType.MAX_PRECISION
        ? null
        : ColumnType.decimal(ColumnType.MAX_PRECISION, decimals).asList(type.list());
  }
}
