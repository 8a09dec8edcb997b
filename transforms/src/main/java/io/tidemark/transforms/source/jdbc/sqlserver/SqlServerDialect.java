package io.tidemark.transforms.source.jdbc.sqlserver;

import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.incremental.Filter;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Connector;
import io.tidemark.transforms.source.jdbc.JdbcDialect;
import io.tidemark.transforms.source.jdbc.ServerFacts;
import io.tidemark.transforms.source.jdbc.TableFacts;
import io.tidemark.transforms.source.jdbc.ZonelessGetters;
import io.tidemark.transforms.sql.SqlText;
import java.sql.DatabaseMetaData;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;

/**
 * Microsoft SQL Server, from its manuals.
 *
 * @param shiftsOldOffsets whether the driver is older than 12.10, and so takes a datetimeoffset
 *     through the Julian calendar, which ends in 1582
 */
public record SqlServerDialect(boolean shiftsOldOffsets) implements JdbcDialect {

  private static final Instant FIRST_DATETIME = Instant.parse("1753-01-01T00:00:00Z");
  private static final Instant LAST_DATETIME = Instant.parse("9999-12-31T23:59:59.997Z");
  private static final DateTimeFormatter ISO =
      DateTimeFormatter.ISO_LOCAL_DATE_TIME.withZone(ZoneOffset.UTC);

  /** Azure's database is moving, busy or at a limit. */
  private static final Set<Integer> TRANSIENT =
      Set.of(4221, 10928, 10929, 40197, 40501, 40613, 49918, 49919, 49920);

  /** A lock was waited for too long, or the table was altered under a snapshot. */
  private static final Set<Integer> CONTESTED = Set.of(1222, 3961);

  private static final String OFFSET_AS_TEXT = "timestamptz as text";

  public SqlServerDialect() {
    this(false);
  }

  @Override
  public JdbcDialect of(DatabaseMetaData server) {
    int major = server.getDriverMajorVersion();
    return new SqlServerDialect(major < 12 || (major == 12 && server.getDriverMinorVersion() < 10));
  }

  @Override
  public Connector connector() {
    return new SqlServerConnector();
  }

  @Override
  public ServerFacts server() {
    return new SqlServerServerFacts();
  }

  @Override
  public TableFacts tables() {
    return new SqlServerTableFacts();
  }

  @Override
  public String quote(String name) {
    return "[" + name.replace("]", "]]") + "]";
  }

  @Override
  public SqlText.Syntax syntax() {
    return SqlText.Syntax.BRACKETS;
  }

  @Override
  public String countOfRows() {
    return "COUNT_BIG(*)";
  }

  @Override
  public Mapping map(JdbcType type) {
    return switch (type.name()) {
      case "tinyint", "smallint" -> Mapping.of("integer", ColumnType.Kind.INT16, true);
      case "int" -> Mapping.of("integer", ColumnType.Kind.INT32, true);
      case "real" -> Mapping.of("float", ColumnType.Kind.FLOAT32, false);
      case "datetime", "smalldatetime" -> Mapping.of("datetime", ColumnType.Kind.TIMESTAMP, true);
      case "datetimeoffset" ->
          Mapping.of(
              shiftsOldOffsets ? OFFSET_AS_TEXT : "timestamptz", ColumnType.Kind.TIMESTAMPTZ, true);
      case "nchar", "nvarchar" -> Mapping.of("national", ColumnType.Kind.TEXT, true);
      // It has seven digits, one more than BigQuery's TIME.
      case "time" -> Mapping.of("other", ColumnType.Kind.TEXT, false);
      default -> JdbcDialect.super.map(type);
    };
  }

  @Override
  public String select(SourceColumn column, ColumnType wanted) {
    return column.baseType().equals(OFFSET_AS_TEXT)
        ? "CAST(" + column.sql() + " AS varchar(34))"
        : column.sql();
  }

  @Override
  public Getter getter(SourceColumn column, ColumnType wanted) {
    if (column.baseType().equals(OFFSET_AS_TEXT)) {
      return (row, index) -> {
        String time = row.getString(index);
        return time == null
            ? null
            : OffsetDateTime.parse(time.replaceFirst(" ", "T").replace(" ", ""));
      };
    }
    return ZonelessGetters.of(column).orElseGet(() -> JdbcDialect.super.getter(column, wanted));
  }

  /**
   * With a T, a time reads the same in every language. A datetime compares rightly only with its
   * own type, whose ticks are 1/300 s.
   */
  @Override
  public String constant(SourceColumn column, Object value) {
    if (!column.type().isTemporal() || column.type().kind() == ColumnType.Kind.DATE) {
      return (column.baseType().equals("national") ? "N" : "")
          + JdbcDialect.super.constant(column, value);
    }
    Instant time = JavaValues.instant(value);
    if (column.baseType().equals("datetime")) {
      Instant within =
          time.isBefore(FIRST_DATETIME)
              ? FIRST_DATETIME
              : time.isAfter(LAST_DATETIME) ? LAST_DATETIME : time;
      return "CAST('" + ISO.format(within.truncatedTo(ChronoUnit.MILLIS)) + "' AS DATETIME)";
    }
    return "'"
        + ISO.format(time)
        + (column.type().kind() == ColumnType.Kind.TIMESTAMPTZ ? "+00:00'" : "'");
  }

  @Override
  public List<String> guardTests(SourceTable table, Filter filter, List<String> wholeMembers) {
    Long since = filter.writtenSince();
    return since == null
        ? List.of()
        : table.columns().stream()
            .filter(column -> column.typeNames().contains(SqlServerTableFacts.ROWVERSION))
            .map(column -> column.sql() + " >= 0x" + HexFormat.of().toHexDigits(since))
            .toList();
  }

  @Override
  public Failure.Kind kindOf(int errorCode) {
    if (CONTESTED.contains(errorCode)) {
      return Failure.Kind.CONTESTED;
    }
    return TRANSIENT.contains(errorCode) ? Failure.Kind.TRANSIENT : Failure.Kind.PERMANENT;
  }

  @Override
  public String planForValues() {
    return " OPTION (RECOMPILE)";
  }
}
