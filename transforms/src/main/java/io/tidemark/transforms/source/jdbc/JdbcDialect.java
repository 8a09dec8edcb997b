package io.tidemark.transforms.source.jdbc;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.sql.SqlText;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLRecoverableException;
import java.sql.Types;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.TemporalAccessor;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A database that is read through plain JDBC. The defaults ask for little more than standard SQL.
 */
public interface JdbcDialect extends Dialect {
  DateTimeFormatter TIMESTAMP =
      new DateTimeFormatterBuilder()
          .append(DateTimeFormatter.ISO_LOCAL_DATE)
          .appendLiteral(' ')
          .append(DateTimeFormatter.ISO_LOCAL_TIME)
          .toFormatter(Locale.ROOT)
          .withZone(ZoneOffset.UTC);

  Pattern WITH_OFFSET = Pattern.compile(".*:[\\d.]+ ?[+-](?![0:]+$)[\\d:]+");

  /**
   * A column as the driver describes it.
   *
   * @param name the type's, in lower case
   * @param code one of {@link Types}
   */
  record JdbcType(String name, int code, int precision, int scale) {}

  /**
   * What a type is stored as, and what {@link SourceColumn#baseType} tells this dialect about it.
   */
  record Mapping(String baseType, ColumnType type, boolean orderable) {
    public static Mapping of(String baseType, ColumnType.Kind kind, boolean orderable) {
      return new Mapping(baseType, ColumnType.of(kind), orderable);
    }
  }

  /** Reads one of the {@link JavaValues} from the current row. */
  interface Getter {
    @Nullable Object get(ResultSet row, int index) throws SQLException;
  }

  Connector connector();

  default ServerFacts server() {
    return new ServerFacts() {};
  }

  default TableFacts tables() {
    return new TableFacts() {};
  }

  /** Returns this dialect as it applies to a server. */
  default JdbcDialect of(DatabaseMetaData server) throws SQLException {
    return this;
  }

  default int fetchSize() {
    return 1000;
  }

  @Override
  default SqlText.Syntax syntax() {
    return SqlText.Syntax.STANDARD;
  }

  /**
   * Where a driver's sizes cannot be relied on, as with SQLite, the widest type is the safe one.
   */
  default Mapping map(JdbcType type) {
    return switch (type.code()) {
      case Types.BOOLEAN -> Mapping.of("boolean", ColumnType.Kind.BOOLEAN, false);
      case Types.BIT ->
          Mapping.of(
              "bit", type.precision() > 1 ? ColumnType.Kind.TEXT : ColumnType.Kind.BOOLEAN, false);
      case Types.TINYINT, Types.SMALLINT, Types.INTEGER, Types.BIGINT ->
          Mapping.of("integer", ColumnType.Kind.INT64, true);
      case Types.REAL, Types.FLOAT, Types.DOUBLE ->
          Mapping.of("float", ColumnType.Kind.FLOAT64, false);
      case Types.NUMERIC, Types.DECIMAL ->
          new Mapping("numeric", ColumnType.decimalOrText(type.precision(), type.scale()), true);
      case Types.CHAR, Types.VARCHAR, Types.NCHAR, Types.NVARCHAR ->
          Mapping.of("text", ColumnType.Kind.TEXT, true);
      case Types.BINARY, Types.VARBINARY, Types.LONGVARBINARY, Types.BLOB ->
          type.name().equals("uuid")
              ? Mapping.of("uuid", ColumnType.Kind.TEXT, true)
              : Mapping.of("bytes", ColumnType.Kind.BYTES, false);
      // SQLite's driver calls a DATETIME a DATE.
      case Types.DATE ->
          Mapping.of(
              "date",
              type.name().contains("time") ? ColumnType.Kind.TIMESTAMP : ColumnType.Kind.DATE,
              true);
      case Types.TIME -> Mapping.of("time", ColumnType.Kind.TEXT, false);
      case Types.TIMESTAMP -> Mapping.of("timestamp", ColumnType.Kind.TIMESTAMP, true);
      case Types.TIMESTAMP_WITH_TIMEZONE ->
          Mapping.of("timestamptz", ColumnType.Kind.TIMESTAMPTZ, true);
      default -> Mapping.of("other", ColumnType.Kind.TEXT, false);
    };
  }

  /**
   * Whether a column surely holds numbers, and declares no precision for them. SQLite's driver
   * calls any computed column NUMERIC, and its text must stay text.
   */
  default boolean declaresNoPrecision(JdbcType number) {
    return false;
  }

  @Override
  default String select(SourceColumn column, ColumnType wanted) {
    return column.sql();
  }

  /** Dates and times are taken as text, which no driver passes through the JVM's zone. */
  default Getter getter(SourceColumn column, ColumnType wanted) {
    if (column.type().kind() == ColumnType.Kind.BYTES) {
      return ResultSet::getBytes;
    } else if (column.type().kind() == ColumnType.Kind.TIMESTAMP
        && wanted.kind() != ColumnType.Kind.TEXT) {
      // SQLite keeps any text, and compares it as text.
      return (row, index) -> {
        String time = row.getString(index);
        return (time != null && WITH_OFFSET.matcher(time).matches())
            ? new JavaValues.Unfit("the time " + time + " with its offset")
            : time;
      };
    }
    return (column.type().isNumber()
            || column.type().kind() == ColumnType.Kind.BOOLEAN
            || column.baseType().equals("numeric"))
        ? ResultSet::getObject
        : ResultSet::getString;
  }

  /** Fails if the server has truncated a value of the query that has just read these columns. */
  default void requireWholeValues(Database database, List<SourceColumn> columns) {}

  @Override
  default String constant(SourceColumn column, Object value) {
    if (value instanceof Number) {
      return requireNonNull(JavaValues.text(value));
    } else if (value instanceof TemporalAccessor && !(value instanceof LocalDate)) {
      return "'"
          + TIMESTAMP.format(JavaValues.instant(value))
          + (column.type().kind() == ColumnType.Kind.TIMESTAMPTZ ? "+00:00'" : "'");
    }
    return "'" + requireNonNull(JavaValues.text(value)).replace("'", "''") + "'";
  }

  @Override
  default List<List<String>> bounds(
      Database database, List<SourceColumn> order, String from, long rowsPerRange) {
    return new StreamedBounds(this, database, order, from).every(rowsPerRange);
  }

  @Override
  default Failure explain(SQLException error) {
    String state = requireNonNullElse(error.getSQLState(), "");
    String cause =
        String.valueOf(error.getMessage())
            .replaceFirst("^\\(conn=-?\\d+\\) ", "")
            .replaceFirst("(?s); SQL statement:.*", "")
            .replaceAll("\\s*\\R\\s*", " ")
            .replaceFirst("\\.\\s*$", "");
    if (state.startsWith("28")) {
      return new Failure(
          Failure.Kind.PERMANENT,
          "The database refused the login: "
              + cause
              + ". Check --username, and give the password in TIDEMARK_PASSWORD or"
              + " --passwordFile.");
    } else if (state.startsWith("08")) {
      return new Failure(
          Failure.Kind.TRANSIENT,
          "Cannot reach the database: "
              + cause
              + ". Check the host and port in --jdbcUrl, and that the server is running.");
    }
    Failure.Kind kind = kindOf(error.getErrorCode());
    if (kind == Failure.Kind.CONTESTED) {
      return new Failure(
          kind,
          "Another session has locked or changed it: "
              + cause
              + ". Copy it when it is left alone, or raise --retryCount.");
    }
    return new Failure(
        (state.startsWith("40") || error instanceof SQLRecoverableException)
            ? Failure.Kind.TRANSIENT
            : kind,
        cause + ".");
  }

  /** Returns what the vendor's own code for an error means. */
  default Failure.Kind kindOf(int errorCode) {
    return Failure.Kind.PERMANENT;
  }
}
