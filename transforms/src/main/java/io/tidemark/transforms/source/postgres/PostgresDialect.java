package io.tidemark.transforms.source.postgres;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.incremental.Filter;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.Dialect;
import io.tidemark.transforms.source.jdbc.RangeList;
import io.tidemark.transforms.sql.SqlText;
import java.io.Serializable;
import java.net.UnknownHostException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** PostgreSQL's quoting and error codes. */
enum PostgresDialect implements Dialect {
  POSTGRES;

  static final String LOCK_NOT_AVAILABLE = "55P03";
  static final String TOO_MANY_CONNECTIONS = "53300";

  /** A reader cannot tell its own run's {@link LockWatch} from whoever else may have ended it. */
  private static final String GIVES_WAY =
      " One cause is that the run gave way to a session that waited to lock the table; smaller"
          + " ranges (--maxRowsPerPartition) and a higher --retryCount help with that.";

  @Override
  public String quote(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  /** Returns text as a literal, which takes the type of the column it is compared with. */
  String literal(String text) {
    String quoted = "'" + text.replace("'", "''") + "'";
    // The E form reads the same whatever standard_conforming_strings is.
    return text.contains("\\") ? "E" + quoted.replace("\\", "\\\\") : quoted;
  }

  @Override
  public SqlText.Syntax syntax() {
    return SqlText.Syntax.POSTGRES;
  }

  @Override
  public String constant(SourceColumn column, Object value) {
    String text = requireNonNull(JavaValues.text(value));
    return value instanceof Number ? text : literal(text);
  }

  @Override
  public @Nullable Serializable parameterOf(String constant) {
    if (!constant.endsWith("'")) {
      return Dialect.super.parameterOf(constant);
    }
    // A backslash occurs only in the E form, where it is doubled.
    return constant
        .substring(constant.indexOf('\'') + 1, constant.length() - 1)
        .replace("''", "'")
        .replace("\\\\", "\\");
  }

  @Override
  public String select(SourceColumn column, ColumnType wanted) {
    return Wire.of(column, wanted).expression();
  }

  @Override
  public boolean comparesRows() {
    return true;
  }

  @Override
  public List<String> guardTests(SourceTable table, Filter filter, List<String> wholeMembers) {
    List<String> tests = new ArrayList<>();
    if (filter.writtenSince() != null) {
      // Ages, unlike ids, keep their order across a wraparound. The subquery is run once and not
      // for each row.
      // The lower bound leaves out frozen rows whose old id now looks like a future one.
      tests.add(
          "(age(xmin) <= (SELECT age('%s'::xid)) AND age(xmin) >= 0)"
              .formatted(filter.writtenSince() & 0xFFFFFFFFL));
    }
    if (!wholeMembers.isEmpty()) {
      tests.add("tableoid IN (" + String.join(",", wholeMembers) + ")");
    }
    return tests;
  }

  @Override
  public List<List<String>> bounds(
      Database database, List<SourceColumn> order, String from, long rowsPerRange) {
    List<String> aliases = IntStream.range(0, order.size()).mapToObj(i -> "k" + i).toList();
    String columns = String.join(", ", SourceColumn.sqlOf(order));
    String numbered =
        "(SELECT row_number() OVER (ORDER BY %1$s) - 1, %1$s%2$s) numbered(n, %3$s)"
            .formatted(columns, from, String.join(", ", aliases));
    String query =
        "SELECT %s FROM %s WHERE n > 0 AND n %% %s = 0 ORDER BY n LIMIT %s"
            .formatted(Estimates.texts(aliases), numbered, rowsPerRange, RangeList.MAX_RANGES);
    return database.query(query, row -> Estimates.key(row, 1, order.size()));
  }

  @Override
  public String keyHash(List<SourceColumn> key) {
    return "('x' || left(encode(sha256(convert_to(concat_ws('|', %s), %s)), 'hex'), 15))::bit(60)::int8"
        .formatted(
            String.join(", ", SourceColumn.sqlOf(key)),
            // Text of no known encoding cannot be converted.
            "CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END");
  }

  @Override
  public String shifted(String value, int bits) {
    return "(%s::int8 >> %s)".formatted(value, bits);
  }

  @Override
  public Failure explain(SQLException error) {
    String state = requireNonNullElse(error.getSQLState(), "");
    String cause = cause(error);
    return switch (state) {
      case "28P01", "28000", "08004" ->
          permanent(
              "The database refused the login: "
                  + cause
                  + ". Check --username, and give the password in TIDEMARK_PASSWORD or"
                  + " --passwordFile.");
      case "3D000" -> permanent(cause + ". Check the name at the end of --jdbcUrl.");
      case "42501" ->
          permanent(
              cause
                  + (cause.contains("row-level security")
                      ? ". Use a role with BYPASSRLS, or add --acceptRowSecurity to copy only the"
                          + " rows that this role sees."
                      : ". GRANT SELECT on it, and USAGE on its schema, to this role."));
      case "08001" ->
          transientError(
              "Cannot reach the database: "
                  + cause
                  + ". Check the host and port in --jdbcUrl, and that the server is running.");
      case TOO_MANY_CONNECTIONS -> transientError(cause + ". Lower --maxConnections.");
      case "40001", "40P01" ->
          transientError(
              cause
                  + (cause.contains("conflict with recovery")
                      ? ". On this standby, turn hot_standby_feedback on or raise"
                          + " max_standby_streaming_delay."
                      : "."));
      case LOCK_NOT_AVAILABLE ->
          new Failure(
              Failure.Kind.CONTESTED,
              "Another session holds an exclusive lock on it, or waits for one. Run again when that"
                  + " has ended, or wait longer with --retryCount and --retryInterval.");
      case "57P01" -> transientError("The server ended the connection." + GIVES_WAY);
      case "25P03" -> transientError(cause + ". If the run was only slow, raise --stallTimeout.");
      case "25P04", "57014", "57P02", "57P03", "57P05", "72000" -> transientError(cause + ".");
      default -> state.startsWith("08") ? lost(cause) : permanent(cause + ".");
    };
  }

  private static String cause(SQLException error) {
    ServerErrorMessage server =
        error instanceof PSQLException driver ? driver.getServerErrorMessage() : null;
    Throwable inner = error.getCause();
    String text;
    if (server != null) {
      text = server.getMessage() + (server.getHint() == null ? "" : ". " + server.getHint());
    } else if (inner instanceof UnknownHostException) {
      text = "unknown host " + inner.getMessage();
    } else {
      text = error.getMessage() + (inner == null ? "" : " (" + inner.getMessage() + ")");
    }
    return text.replaceAll("\\. Check that the hostname.*", "")
        .replaceAll("\\s*\\R\\s*", " ")
        .replaceAll("\\.$", "");
  }

  private static Failure lost(String cause) {
    String hint = cause.contains("copy") ? GIVES_WAY : "";
    return transientError("The connection to the database was lost: " + cause + "." + hint);
  }

  private static Failure permanent(String message) {
    return new Failure(Failure.Kind.PERMANENT, message);
  }

  private static Failure transientError(String message) {
    return new Failure(Failure.Kind.TRANSIENT, message);
  }
}
