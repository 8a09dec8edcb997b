package io.tidemark.transforms.schema;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.BadOptionException;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.function.IntUnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Dates and times as counts since 1970-01-01, with no time zone involved. */
public final class EpochTime {
  public static final long MICROS_PER_DAY = 86_400_000_000L;

  /** 0001-01-01, which stands for {@code -infinity}. */
  public static final long FIRST_DAY = -719_162;

  /** 9999-12-31, which stands for {@code infinity}. */
  public static final long LAST_DAY = 2_932_896;

  public static final long FIRST_MICRO = FIRST_DAY * MICROS_PER_DAY;
  public static final long LAST_MICRO = (LAST_DAY + 1) * MICROS_PER_DAY - 1;

  private static final Pattern TYPED =
      Pattern.compile(
          "(\\d{4})[-/](\\d{1,2})[-/](\\d{1,2})(?:[T"
              + " ]\\s*(\\d{1,2}):(\\d\\d)(?::(\\d\\d)(?:\\.(\\d{1,9}))?)?)?\\s*(Z|UTC|[+-]\\d\\d(?::?\\d\\d)?)?",
          Pattern.CASE_INSENSITIVE);

  private EpochTime() {}

  public static long micros(Instant instant) {
    return instant.getEpochSecond() * 1_000_000 + instant.getNano() / 1000;
  }

  public static Instant instant(long micros) {
    return Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
  }

  /** Writes a whole number, day or microsecond of the given type as ISO 8601 or digits. */
  public static String format(ColumnType type, long value) {
    return switch (type.kind()) {
      case DATE -> LocalDate.ofEpochDay(value).toString();
      case TIMESTAMP ->
          DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(instant(value).atOffset(ZoneOffset.UTC));
      case TIMESTAMPTZ -> instant(value).toString();
      case TIME -> DateTimeFormatter.ISO_LOCAL_TIME.format(instant(value).atOffset(ZoneOffset.UTC));
      default -> Long.toString(value);
    };
  }

  /** Reads a year-first date with an optional time and offset. Without an offset it is UTC. */
  public static long parseMicros(String option, String text) {
    return micros(parse(option, text));
  }

  static Instant parse(String option, String text) {
    try {
      return parse(text);
    } catch (DateTimeException e) {
      throw new BadOptionException(
          "--%s=%s is not a date. Put the year first, as in 2025-03-01, '2025-03-01 14:30' or 2025-03-01T14:30:00+01:00."
              .formatted(option, text));
    }
  }

  /** The same with all digits. It throws {@link DateTimeException}. */
  public static Instant parse(String text) {
    Matcher matcher = TYPED.matcher(text.strip());
    if (!matcher.matches()) {
      throw new DateTimeException(text);
    }
    IntUnaryOperator field =
        group -> Integer.parseInt(requireNonNullElse(matcher.group(group), "0"));
    int nanos =
        Integer.parseInt((requireNonNullElse(matcher.group(7), "") + "000000000").substring(0, 9));
    String offset = requireNonNullElse(matcher.group(8), "Z");
    return LocalDate.of(field.applyAsInt(1), field.applyAsInt(2), field.applyAsInt(3))
        .atTime(field.applyAsInt(4), field.applyAsInt(5), field.applyAsInt(6), nanos)
        .toInstant(Character.isLetter(offset.charAt(0)) ? ZoneOffset.UTC : ZoneOffset.of(offset));
  }
}
