package io.tidemark.transforms.source.dialects;

import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.change.OpenTransactions;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.source.jdbc.Connector;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.JdbcDialect;
import io.tidemark.transforms.sql.SqlText;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Microsoft SQL Server, from its manuals. */
public final class SqlServerDialect implements JdbcDialect {
  private static final String THIS_DATABASE = " FROM sys.databases WHERE database_id = DB_ID()";
  private static final Instant FIRST_DATETIME = Instant.parse("1753-01-01T00:00:00Z");
  private static final Instant LAST_DATETIME = Instant.parse("9999-12-31T23:59:59.997Z");
  private static final DateTimeFormatter ISO =
      DateTimeFormatter.ISO_LOCAL_DATE_TIME.withZone(ZoneOffset.UTC);

  @Override
  public Connector connector() {
    return new SqlServerConnector();
  }

  @Override
  public String quote(String name) {
    return "[" + name.replace("]", "]]") + "]";
  }

  @Override
  public SqlText.Syntax syntax() {
    return SqlText.Syntax.BRACKETS;
  }

  /** Without row versions, a scan meets a row again when an update moves it ahead. */
  @Override
  public boolean readsOneInstant(Database database) {
    return database.queryOne(
            "SELECT CASE WHEN snapshot_isolation_state = 1 OR is_read_committed_snapshot_on = 1"
                + " THEN 1 ELSE 0 END"
                + THIS_DATABASE,
            row -> row.getInt(1))
        == 1;
  }

  @Override
  public String statisticsQuery() {
    return """
    SELECT (SELECT SUM(p.rows) FROM sys.partitions p WHERE p.object_id = o.object_id AND p.index_id < 2), 0,
        CONCAT(o.object_id, CASE o.type WHEN 'V' THEN CONVERT(varchar(30), o.modify_date, 126) END)
    FROM sys.objects o WHERE o.schema_id = SCHEMA_ID(?) AND o.name = ?\
    """;
  }

  @Override
  public String countOfRows() {
    return "COUNT_BIG(*)";
  }

  @Override
  public Instant clock(Database database) {
    return database
        .queryOne("SELECT SYSUTCDATETIME()", row -> row.getObject(1, LocalDateTime.class))
        .toInstant(ZoneOffset.UTC);
  }

  /** Without the permission, these views show only our own session and say nothing of it. */
  @Override
  public @Nullable OpenTransactions openTransactions(Database database) {
    if (database.queryOne(
            "SELECT CASE WHEN HAS_PERMS_BY_NAME(NULL, NULL, 'VIEW SERVER STATE') = 1 AND"
                + " DATABASEPROPERTYEX(DB_NAME(), 'Updateability') = 'READ_WRITE' THEN 1 ELSE 0"
                + " END",
            row -> row.getInt(1))
        == 0) {
      return null;
    }
    return new OpenTransactions(
        Set.copyOf(
            database.query(
                "SELECT session_id FROM sys.dm_exec_sessions WHERE is_user_process = 1 AND"
                    + " session_id <> @@SPID AND (open_transaction_count > 0 OR status ="
                    + " 'running')",
                row -> row.getString(1))),
        Set.of());
  }

  @Override
  public Mapping map(JdbcType type) {
    return switch (type.name()) {
      case "tinyint", "smallint" -> Mapping.of("integer", ColumnType.Kind.INT16, true);
      case "int" -> Mapping.of("integer", ColumnType.Kind.INT32, true);
      case "real" -> Mapping.of("float", ColumnType.Kind.FLOAT32, false);
      case "datetime", "smalldatetime" -> Mapping.of("datetime", ColumnType.Kind.TIMESTAMP, true);
      case "datetimeoffset" -> Mapping.of("timestamptz", ColumnType.Kind.TIMESTAMPTZ, true);
      case "nchar", "nvarchar" -> Mapping.of("national", ColumnType.Kind.TEXT, true);
      // It has seven digits, one more than BigQuery's TIME.
      case "time" -> Mapping.of("other", ColumnType.Kind.TEXT, false);
      default -> JdbcDialect.super.map(type);
    };
  }

  @Override
  public Getter getter(SourceColumn column, ColumnType wanted) {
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
}
