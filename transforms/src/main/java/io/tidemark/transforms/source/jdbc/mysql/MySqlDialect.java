package io.tidemark.transforms.source.jdbc.mysql;

import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.source.jdbc.Conditions;
import io.tidemark.transforms.source.jdbc.Connector;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.JdbcDialect;
import io.tidemark.transforms.source.jdbc.ServerFacts;
import io.tidemark.transforms.source.jdbc.TableFacts;
import io.tidemark.transforms.sql.SqlText;
import java.io.Serializable;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** MySQL and MariaDB. */
public record MySqlDialect(boolean mariaDb) implements JdbcDialect {
  /** The base type of text whose character set has codes that stand for no character. */
  static final String LEGACY_TEXT = "legacy text";

  public MySqlDialect() {
    this(false);
  }

  @Override
  public JdbcDialect of(DatabaseMetaData server) throws SQLException {
    return new MySqlDialect(isMariaDb(server));
  }

  static boolean isMariaDb(DatabaseMetaData server) throws SQLException {
    return server.getDatabaseProductVersion().contains("MariaDB");
  }

  @Override
  public Connector connector() {
    return new MySqlConnector();
  }

  @Override
  public ServerFacts server() {
    return new MySqlServerFacts();
  }

  @Override
  public TableFacts tables() {
    return new MySqlTableFacts(mariaDb);
  }

  @Override
  public String quote(String name) {
    return "`" + name.replace("`", "``") + "`";
  }

  @Override
  public SqlText.Syntax syntax() {
    return SqlText.Syntax.MYSQL;
  }

  /** Rows stream from the socket, so a small batch costs no round trips, and huge rows fit. */
  @Override
  public int fetchSize() {
    return 32;
  }

  @Override
  public Mapping map(JdbcType type) {
    return switch (type.name().replace("integer", "int")) {
      case "tinyint", "tinyint unsigned", "smallint", "boolean" ->
          Mapping.of("integer", ColumnType.Kind.INT16, true);
      case "smallint unsigned", "mediumint", "mediumint unsigned", "int" ->
          Mapping.of("integer", ColumnType.Kind.INT32, true);
      case "bigint unsigned" -> new Mapping("numeric", ColumnType.decimal(20, 0), true);
      case "year" -> Mapping.of("year", ColumnType.Kind.INT16, false);
      case "float", "float unsigned" -> Mapping.of("float", ColumnType.Kind.FLOAT32, false);
      case "bit" ->
          Mapping.of(
              "bit " + type.precision(),
              type.precision() == 1 ? ColumnType.Kind.BOOLEAN : ColumnType.Kind.TEXT,
              false);
      // It runs from -838 to 838 hours.
      case "time" -> Mapping.of("duration", ColumnType.Kind.TEXT, false);
      case "timestamp" -> Mapping.of("timestamp", ColumnType.Kind.TIMESTAMPTZ, true);
      case "binary", "varbinary" -> Mapping.of("bytes", ColumnType.Kind.BYTES, true);
      // MariaDB's is text under another name.
      case "json" -> Mapping.of(mariaDb ? "other" : "json", ColumnType.Kind.TEXT, false);
      case "vector" ->
          new Mapping("vector", ColumnType.of(ColumnType.Kind.FLOAT32).asList(true), false);
      case "uuid", "inet4", "inet6" -> Mapping.of("other", ColumnType.Kind.TEXT, true);
      default -> JdbcDialect.super.map(type);
    };
  }

  /**
   * The driver would turn a date of zeros into NULL or another date, and the server prints a FLOAT
   * with six digits.
   */
  @Override
  public String select(SourceColumn column, ColumnType wanted) {
    String value = column.sql();
    if (column.baseType().equals(LEGACY_TEXT)) {
      return legacyText(value, wanted);
    } else if (isLongText(column)) {
      return value;
    } else if (column.baseType().equals("vector")) {
      return "CAST(" + value + " AS BINARY)";
    } else if (column.type().isTemporal() || column.baseType().matches("duration|other")) {
      return "CONCAT(" + value + ")";
    } else if (column.baseType().startsWith("bit ")) {
      return "LPAD(BIN(%s), %s, '0')"
          .formatted(value, column.baseType().substring("bit ".length()));
    }
    return column.type().isFloat()
        ? value + " * 1e0"
        : column.baseType().equals("year") ? value + " + 0" : value;
  }

  /** The server would send a question mark for each code that stands for no character. */
  private static String legacyText(String value, ColumnType wanted) {
    String utf8 = "CAST(CONVERT(%s USING utf8mb4) AS BINARY)";
    String withoutMarks = utf8.formatted("REPLACE(" + value + ", CHAR(63 USING ascii), '')");
    boolean asBytes = wanted.kind() == ColumnType.Kind.BYTES;
    String otherwise = asBytes ? "CAST(" + value + " AS BINARY)" : MySqlValues.NO_CHARACTER_SQL;
    return "IF(%s IS NULL OR LOCATE(X'3F', %s) = 0, %s, %s)"
        .formatted(value, withoutMarks, utf8.formatted(value), otherwise);
  }

  static boolean isText(SourceColumn column) {
    return column.baseType().equals("text")
        || column.baseType().equals(LEGACY_TEXT)
        || isLongText(column);
  }

  /** CONCAT would turn a value that is longer than max_allowed_packet into NULL. */
  private static boolean isLongText(SourceColumn column) {
    return column.baseType().equals("other") && column.typeNames().get(0).matches(".*text|json");
  }

  @Override
  public Getter getter(SourceColumn column, ColumnType wanted) {
    ColumnType type = column.type();
    if (column.baseType().equals("vector")) {
      return (row, index) -> MySqlValues.vector(row.getBytes(index), wanted);
    } else if (type.isTemporal() && wanted.kind() != ColumnType.Kind.TEXT) {
      return (row, index) -> MySqlValues.time(row.getBytes(index));
    } else if (type.isInteger()) {
      return (row, index) -> {
        long value = row.getLong(index);
        return (value == 0 && row.wasNull()) ? null : Long.valueOf(value);
      };
    } else if (column.baseType().equals("numeric")) {
      return ResultSet::getBigDecimal;
    } else if (column.baseType().equals("json")) {
      return (row, index) -> MySqlValues.json(row.getString(index));
    } else if (isText(column)) {
      return wanted.kind() == ColumnType.Kind.BYTES
          ? ResultSet::getBytes
          : (row, index) -> MySqlValues.text(row.getBytes(index));
    } else if (type.kind() == ColumnType.Kind.FLOAT32) {
      return (row, index) ->
          Optional.ofNullable(row.getString(index)).map(Float::valueOf).orElse(null);
    }
    return JdbcDialect.super.getter(column, wanted);
  }

  @Override
  public void requireWholeValues(Database database, List<SourceColumn> columns) {
    MySqlErrors.requireNothingTruncated(database, columns);
  }

  @Override
  public String constant(SourceColumn column, Object value) {
    if (value instanceof byte[] bytes) {
      return "X'" + HexFormat.of().formatHex(bytes) + "'";
    }
    return JdbcDialect.super
        .constant(column, value)
        .replaceFirst(column.type().isTemporal() ? "\\+00:00'$" : "$^", "'");
  }

  @Override
  public @Nullable String isMissing(SourceColumn column) {
    String zero = column.type().isTemporal() ? column.sql() + " = 0" : null;
    List<String> tests =
        Stream.of(JdbcDialect.super.isMissing(column), zero).filter(Objects::nonNull).toList();
    return tests.isEmpty() ? null : Conditions.or(tests);
  }

  /** To the server, a date of zeros both IS NULL and IS NOT NULL. */
  @Override
  public String anyIsNull(List<String> columns) {
    return Conditions.or(columns.stream().map(column -> column + " <=> NULL").toList());
  }

  @Override
  public String keyHash(List<SourceColumn> key) {
    String texts = key.stream().map(MySqlDialect::keyText).collect(joining(", "));
    return "CAST(CONV(LEFT(SHA2(CONCAT_WS('|', " + texts + "), 256), 15), 16, 10) AS SIGNED)";
  }

  private static String keyText(SourceColumn column) {
    return column.type().kind() == ColumnType.Kind.BYTES
        ? "CONCAT(CHAR(92 USING utf8mb4), 'x', LOWER(HEX(%s)))".formatted(column.sql())
        : "CONVERT(%s USING utf8mb4)".formatted(column.sql());
  }

  /** The server's own shift would not keep the sign. */
  @Override
  public String shifted(String value, int bits) {
    return "(CAST(%1$s AS SIGNED) DIV %2$s - (%1$s MOD %2$s < 0))".formatted(value, 1L << bits);
  }

  @Override
  public Failure explain(SQLException error) {
    return MySqlErrors.ofLogin(error).orElseGet(() -> JdbcDialect.super.explain(error));
  }

  @Override
  public Failure.Kind kindOf(int errorCode) {
    return MySqlErrors.kindOf(errorCode);
  }

  @Override
  public @Nullable Serializable parameterOf(String constant) {
    if (!constant.endsWith("'")) {
      return JdbcDialect.super.parameterOf(constant);
    }
    String quoted = constant.substring(constant.indexOf('\'') + 1, constant.length() - 1);
    return constant.startsWith("X") ? HexFormat.of().parseHex(quoted) : quoted.replace("''", "'");
  }
}
