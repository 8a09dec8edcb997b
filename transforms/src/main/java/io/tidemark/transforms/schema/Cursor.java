package io.tidemark.transforms.schema;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.OptionText;
import java.io.Serializable;
import java.time.Instant;
import java.time.temporal.ChronoField;
import java.util.concurrent.TimeUnit;

/**
 * A last-updated column. Its values are longs: microseconds, days or counts.
 *
 * @param column its name in the source
 * @param fine whether its values count ticks of 100 ns, because microseconds would lose a digit
 */
public record Cursor(String column, ColumnType type, boolean fine) implements Serializable {
  private static final int TICKS_PER_MICRO = 10;
  private static final int TICK_NANOS = 100;

  /** Stands in the stored state for an extractor's counter, which is no column. */
  public static final Cursor COUNTER = new Cursor("", ColumnType.of(ColumnType.Kind.TEXT), false);

  /** No clock on Earth is further behind UTC. */
  private static final long WESTERNMOST_MICROS = 12 * 3_600_000_000L;

  /** Whether a column of this type can say when a row changed. */
  static boolean supports(ColumnType type) {
    return type.isCountable()
        || (type.kind() == ColumnType.Kind.DECIMAL
            && type.scale() == 0
            && !type.list()
            && !type.isHeldAsBytes());
  }

  public static long ticks(Instant time) {
    return EpochTime.micros(time) * TICKS_PER_MICRO
        + time.get(ChronoField.NANO_OF_SECOND) / TICK_NANOS % TICKS_PER_MICRO;
  }

  public static Instant instantOfTicks(long ticks) {
    return EpochTime.instant(Math.floorDiv(ticks, TICKS_PER_MICRO))
        .plusNanos((long) Math.floorMod(ticks, TICKS_PER_MICRO) * TICK_NANOS);
  }

  /** Returns the type in which a batch holds its values. */
  public ColumnType readAs() {
    return fine ? ColumnType.of(ColumnType.Kind.INT64) : type;
  }

  /** Reads what users give as {@code --lastUpdated}, and what {@link #format} writes. */
  public long parse(String text) {
    return parse("lastUpdated", text);
  }

  private long parse(String option, String text) {
    if (type.isTemporal()) {
      return fine
          ? ticks(EpochTime.parse(option, text))
          : fromMicros(EpochTime.parseMicros(option, text));
    }
    try {
      return Long.parseLong(text);
    } catch (NumberFormatException e) {
      throw new BadOptionException(
          "--%s=%s is not a whole number, but %s is a counter.".formatted(option, text, column));
    }
  }

  public String format(long value) {
    String zone = type.kind() == ColumnType.Kind.TIMESTAMPTZ ? "Z" : "";
    return fine
        ? instantOfTicks(value).toString().replace("Z", zone)
        : EpochTime.format(type, value);
  }

  /** Returns the value moved back by a duration or, for a counter, a number. */
  public long minus(long value, String offset) {
    String option = "lastUpdatedOffset";
    if (type.isTemporal()) {
      long micros = TimeUnit.MICROSECONDS.convert(OptionText.duration(option, offset));
      return fromMicros(saturatedMinus(toMicros(value), micros));
    }
    long count = parse(option, offset);
    if (count < 0) {
      throw new BadOptionException("--" + option + " must not be negative.");
    }
    return saturatedMinus(value, count);
  }

  private static long saturatedMinus(long value, long amount) {
    return value < Long.MIN_VALUE + amount ? Long.MIN_VALUE : value - amount;
  }

  /** Whether a value can serve as a bound: {@code -infinity} and the years before 1 cannot. */
  public boolean isBound(long value) {
    return !type.isTemporal() || value > fromMicros(EpochTime.FIRST_MICRO);
  }

  /** Returns the largest value that is not in the future, if the column's zone is UTC. */
  public long present(long clockMicros) {
    return type.isTemporal() ? fromMicros(clockMicros) : Long.MAX_VALUE;
  }

  /** Returns the largest value that is not in the future, whatever the column's zone is. */
  public long surelyPresent(long clockMicros) {
    return present(
        type.kind() == ColumnType.Kind.TIMESTAMPTZ
            ? clockMicros
            : clockMicros - WESTERNMOST_MICROS);
  }

  /** Returns a date or time as microseconds. Dates beyond their reach become their ends. */
  public long toMicros(long value) {
    if (fine) {
      return Math.floorDiv(value, TICKS_PER_MICRO);
    }
    long reach = Long.MAX_VALUE / EpochTime.MICROS_PER_DAY - 1;
    return type.kind() == ColumnType.Kind.DATE
        ? Math.max(-reach, Math.min(reach, value)) * EpochTime.MICROS_PER_DAY
        : value;
  }

  private long fromMicros(long micros) {
    if (fine) {
      return Math.max(micros, EpochTime.FIRST_MICRO) * TICKS_PER_MICRO;
    }
    return type.kind() == ColumnType.Kind.DATE
        ? Math.floorDiv(micros, EpochTime.MICROS_PER_DAY)
        : micros;
  }
}
