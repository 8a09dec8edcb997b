package io.tidemark.transforms.schema;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import io.tidemark.options.BadOptionException;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A type that every source can deliver and every target can store, or a list of it. */
public record ColumnType(Kind kind, int precision, int scale, boolean list)
    implements Serializable {
  public static final int MAX_PRECISION = 38;

  /** The most decimal digits that always fit a long. */
  public static final int LONG_PRECISION = 18;

  /**
   * What a number with no declared precision is stored as, if its values allow. It is BigQuery's
   * NUMERIC.
   */
  public static final ColumnType USUAL_NUMBER = decimal(MAX_PRECISION, 9);

  private static final Pattern DECIMAL =
      Pattern.compile("(?:decimal|numeric)\\((\\d{1,3})(?:,(\\d{1,3}))?\\)");

  /** The type of one value. */
  public enum Kind {
    BOOLEAN(0, "bool"),
    INT16(5, "smallint", "int2"),
    INT32(10, "integer", "int", "int4"),
    INT64(19, "bigint", "int8", "long"),
    FLOAT32(0, "real", "float4"),
    FLOAT64(0, "double", "doubleprecision", "float8", "float"),
    DECIMAL(0),
    TEXT(0, "string", "varchar"),
    BYTES(0, "bytea", "binary"),
    DATE(0),
    TIMESTAMP(0, "datetime"),
    TIMESTAMPTZ(0),
    /** Only BigQuery takes it: Spark 3.5 refuses a file that has one. */
    TIME(0);

    private final int digits;
    private final String aliases;

    Kind(int digits, String... aliases) {
      this.digits = digits;
      this.aliases = String.join(" ", aliases);
    }

    private boolean isCalled(String name) {
      return name().equalsIgnoreCase(name) || List.of(aliases.split(" ", -1)).contains(name);
    }
  }

  /** Returns a type that has no parameters. */
  public static ColumnType of(Kind kind) {
    return new ColumnType(kind, kind.digits, 0, false);
  }

  public static ColumnType decimal(int precision, int scale) {
    return new ColumnType(Kind.DECIMAL, precision, scale, false);
  }

  /**
   * Returns the type of a declared number, whose scale may be negative or exceed its precision.
   * With no precision it is text.
   */
  public static ColumnType decimalOrText(int precision, int scale) {
    int digits = Math.max(precision - Math.min(scale, 0), scale);
    return (precision > 0 && digits <= MAX_PRECISION)
        ? decimal(digits, Math.max(scale, 0))
        : of(Kind.TEXT);
  }

  /** Reads what {@link #toString} writes, and the usual SQL spellings. */
  @JsonCreator
  public static ColumnType parse(String text) {
    String name = text.toLowerCase(Locale.ROOT).replace(" ", "");
    if (name.endsWith("[]")) {
      return parse(name.substring(0, name.length() - 2)).asList(true);
    }
    Matcher matcher = DECIMAL.matcher(name);
    if (matcher.matches()) {
      int precision = Integer.parseInt(matcher.group(1));
      int scale = Integer.parseInt(requireNonNullElse(matcher.group(2), "0"));
      if (precision >= 1 && precision <= MAX_PRECISION && scale <= precision) {
        return decimal(precision, scale);
      }
    }
    for (Kind kind : Kind.values()) {
      if (kind != Kind.DECIMAL && !name.isEmpty() && kind.isCalled(name)) {
        return of(kind);
      }
    }
    throw new BadOptionException(
        "--columnTypes: "
            + text
            + " is not a type. Choose text, boolean, int16, int32, int64, float32, float64,"
            + " decimal(p,s) with p up to 38, bytes, date, timestamp or timestamptz, with [] for a"
            + " list.");
  }

  public ColumnType asList(boolean isList) {
    return new ColumnType(kind, precision, scale, isList);
  }

  public ColumnType element() {
    return asList(false);
  }

  public boolean isInteger() {
    return kind == Kind.INT16 || kind == Kind.INT32 || kind == Kind.INT64;
  }

  public boolean isFloat() {
    return kind == Kind.FLOAT32 || kind == Kind.FLOAT64;
  }

  public boolean isTemporal() {
    return kind == Kind.DATE || kind == Kind.TIMESTAMP || kind == Kind.TIMESTAMPTZ;
  }

  public boolean isExactNumber() {
    return isInteger() || kind == Kind.DECIMAL;
  }

  public boolean isNumber() {
    return isExactNumber() || isFloat();
  }

  /** Whether a value is held as bytes rather than in a long. */
  public boolean isHeldAsBytes() {
    return kind == Kind.TEXT
        || kind == Kind.BYTES
        || (kind == Kind.DECIMAL && precision > LONG_PRECISION);
  }

  /** Whether a value is a whole number, day or microsecond that sorts as its long does. */
  public boolean isCountable() {
    return !list && (isInteger() || isTemporal());
  }

  /** Whether users may ask for a column of this type as the other. Each value is checked. */
  boolean canBeReadAs(ColumnType other) {
    if (equals(other)
        || other.equals(of(Kind.TEXT))
        || (kind == Kind.TEXT && other.equals(of(Kind.BYTES)))) {
      return true;
    }
    return list == other.list
        && (other.kind == Kind.TEXT
            || (isNumber() && other.isNumber())
            || (isTemporal() && other.isTemporal() && other.kind != Kind.DATE));
  }

  /** Returns the narrowest type that holds every value of both, or null if there is none. */
  public @Nullable ColumnType widerWith(ColumnType other) {
    if (equals(other)) {
      return this;
    }
    if (list != other.list) {
      return null;
    }
    ColumnType later = kind.compareTo(other.kind) > 0 ? this : other;
    ColumnType earlier = kind.compareTo(other.kind) > 0 ? other : this;
    if (isExactNumber() && other.isExactNumber() && later.kind == Kind.DECIMAL) {
      int decimals = Math.max(scale, other.scale);
      int digits = Math.max(precision - scale, other.precision - other.scale) + decimals;
      return digits <= MAX_PRECISION ? decimal(digits, decimals).asList(list) : null;
    }
    boolean laterHoldsBoth =
        (isInteger() && other.isInteger())
            || (isFloat() && other.isFloat())
            || (earlier.kind == Kind.DATE && later.kind == Kind.TIMESTAMP)
            || (earlier.isExactNumber() && later.kind == Kind.TEXT && !list);
    return laterHoldsBoth ? later : null;
  }

  @JsonValue
  @Override
  public String toString() {
    String name =
        kind == Kind.DECIMAL
            ? "decimal(" + precision + "," + scale + ")"
            : kind.name().toLowerCase(Locale.ROOT);
    return list ? name + "[]" : name;
  }
}
