package io.tidemark.transforms.source.postgres;

import io.tidemark.transforms.batch.BytesVector;
import io.tidemark.transforms.batch.ColumnVector;
import io.tidemark.transforms.batch.LongVector;
import io.tidemark.transforms.schema.ColumnType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Turns a numeric into a decimal or an integer. It rounds only on request, and a value that does
 * not fit is invalid.
 *
 * <p>On the wire a numeric is four 16-bit words (group count, weight, sign, scale), then its digits
 * in groups of four. The first group counts 10000^weight, and the last is not zero.
 */
final class NumericDecoder implements Decoder {
  private static final int HEADER_BYTES = 8;
  private static final int GROUP_DIGITS = 4;
  private static final int GROUP = 10_000;
  private static final int NEGATIVE = 0x4000;
  private static final int NAN = 0xC000;
  private static final long[] POWERS_OF_TEN =
      LongStream.iterate(1, power -> power * 10).limit(19).toArray();

  private static final String TOO_PRECISE = "a number with too many decimal places";
  private static final String TOO_LARGE = "a number that is too large";

  private final int scale;
  private final int integerDigits;
  private final boolean wide;
  private final long largest;

  // The unscaled magnitude of the current value, as a 128-bit integer.
  private long high;
  private long low;

  NumericDecoder(ColumnType type) {
    this.scale = type.scale();
    this.integerDigits = type.precision() - type.scale();
    this.wide = type.isHeldAsBytes();
    this.largest =
        switch (type.kind()) {
          case INT16 -> Short.MAX_VALUE;
          case INT32 -> Integer.MAX_VALUE;
          default -> Long.MAX_VALUE;
        };
  }

  @Override
  public void fill(WireColumn fields, ColumnVector vector, InvalidValueListener listener) {
    if (vector instanceof BytesVector bytes) {
      bytes.allocate(BytesVector.DECIMAL_BYTES);
    }
    for (int i = 0; i < fields.size; i++) {
      if (!vector.nulls[i]) {
        String problem = decodeOne(fields.data, fields.starts[i], vector, i, listener);
        if (problem != null) {
          vector.nulls[i] = true;
          listener.invalid(i, problem);
        }
      }
    }
  }

  /** Stores one value and returns null, or returns why the value is invalid. */
  private @Nullable String decodeOne(
      byte[] data, int start, ColumnVector vector, int position, InvalidValueListener listener) {
    long header = WireColumn.readLong(data, start);
    int sign = (int) (header >>> 16) & 0xFFFF;
    if (sign > NEGATIVE) {
      return sign == NAN ? "NaN" : "an infinity";
    }
    int groups = (int) (header >>> 48);
    int weight = (short) (header >>> 32);
    String problem = readMagnitude(data, start + HEADER_BYTES, groups, weight);
    if (TOO_PRECISE.equals(problem) && listener.rounds()) {
      problem = readRounded(data, start + HEADER_BYTES, groups, weight);
    }
    if (problem != null) {
      return problem;
    }
    boolean negative = sign == NEGATIVE;
    if (vector instanceof LongVector longs) {
      if (Long.compareUnsigned(low, negative ? largest + 1 : largest) > 0) {
        return TOO_LARGE;
      }
      longs.values[position] = negative ? -low : low;
    } else {
      BytesVector bytes = (BytesVector) vector;
      WireColumn.writeLong(
          bytes.data, bytes.starts[position], negative ? ~high + (low == 0 ? 1 : 0) : high);
      WireColumn.writeLong(bytes.data, bytes.starts[position] + Long.BYTES, negative ? -low : low);
    }
    return null;
  }

  /**
   * Reads the digits into {@link #high} and {@link #low}, or returns why they do not fit.
   *
   * <ul>
   *   <li>A value with no groups is zero.
   *   <li>If the first group has a digit beyond the precision, the value is too large.
   *   <li>If the last group has a digit other than zero beyond the scale, it is too precise.
   *   <li>Otherwise the last group is shortened, or zeros are appended, to reach the type's scale.
   * </ul>
   */
  private @Nullable String readMagnitude(byte[] data, int start, int groups, int weight) {
    high = 0;
    low = 0;
    if (groups == 0) {
      return null;
    }
    int roomInFirst = integerDigits - weight * GROUP_DIGITS;
    if (roomInFirst < GROUP_DIGITS
        && (roomInFirst <= 0 || WireColumn.readShort(data, start) >= POWERS_OF_TEN[roomInFirst])) {
      return TOO_LARGE;
    }
    // The power of ten that the last group counts, once the value is scaled.
    int shift = (weight - groups + 1) * GROUP_DIGITS + scale;
    int last = WireColumn.readShort(data, start + 2 * (groups - 1));
    int lastDigits = GROUP_DIGITS;
    if (shift < 0) {
      int kept = shift > -GROUP_DIGITS ? last / (int) POWERS_OF_TEN[-shift] : 0;
      if (kept == 0 || kept * POWERS_OF_TEN[-shift] != last) {
        return TOO_PRECISE;
      }
      last = kept;
      lastDigits += shift;
    }
    for (int group = 0; group < groups - 1; group++) {
      multiplyAdd(GROUP, WireColumn.readShort(data, start + 2 * group));
    }
    multiplyAdd(POWERS_OF_TEN[lastDigits], last);
    for (; shift > 0; shift -= ColumnType.LONG_PRECISION) {
      multiplyAdd(POWERS_OF_TEN[Math.min(shift, ColumnType.LONG_PRECISION)], 0);
    }
    return null;
  }

  /** Rounds half away from zero, as PostgreSQL does. */
  private @Nullable String readRounded(byte[] data, int start, int groups, int weight) {
    // Only the first digit beyond the scale decides.
    int used = Math.max(0, Math.min(groups, weight + 2 + scale / GROUP_DIGITS));
    BigInteger digits = BigInteger.ZERO;
    for (int group = 0; group < used; group++) {
      digits =
          digits
              .multiply(BigInteger.valueOf(GROUP))
              .add(BigInteger.valueOf(WireColumn.readShort(data, start + 2 * group)));
    }
    BigDecimal rounded =
        new BigDecimal(digits, (used - weight - 1) * GROUP_DIGITS)
            .setScale(scale, RoundingMode.HALF_UP);
    high = rounded.unscaledValue().shiftRight(Long.SIZE).longValue();
    low = rounded.unscaledValue().longValue();
    return (rounded.signum() != 0 && rounded.precision() - scale > integerDigits)
        ? TOO_LARGE
        : null;
  }

  private void multiplyAdd(long factor, int addend) {
    long sum = low * factor + addend;
    if (wide) {
      long carry = Long.compareUnsigned(sum, addend) < 0 ? 1 : 0;
      high = high * factor + Math.multiplyHigh(low, factor) + ((low >> 63) & factor) + carry;
    }
    low = sum;
  }
}
