package io.tidemark.transforms.source.postgres;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.source.jdbc.Dialect;
import java.net.UnknownHostException;
import java.sql.SQLException;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** PostgreSQL's quoting and error codes. */
enum PostgresDialect implements Dialect {
  POSTGRES;

  static final String LOCK_NOT_AVAILABLE = "55P03";

  @Override
  public String quote(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  @Override
  public String literal(String text) {
    String quoted = "'" + text.replace("'", "''") + "'";
    // The E form reads the same whatever standard_conforming_strings is.
    return text.contains("\\") ? "E" + quoted.replace("\\", "\\\\") : quoted;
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
          passing(
              "Cannot reach the database: "
                  + cause
                  + ". Check the host and port in --jdbcUrl, and that the server is running.");
      case "53300" -> passing(cause + ". Lower --maxConnections.");
      case "40001", "40P01" ->
          passing(
              cause
                  + (cause.contains("conflict with recovery")
                      ? ". On this standby, turn hot_standby_feedback on or raise"
                          + " max_standby_streaming_delay."
                      : "."));
      case LOCK_NOT_AVAILABLE, "57P01", "57P02", "57P03", "72000" -> passing(cause + ".");
      default ->
          state.startsWith("08")
              ? passing("The connection to the database was lost: " + cause + ".")
              : permanent(cause + ".");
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

  private static Failure permanent(String message) {
    return new Failure(Failure.Kind.PERMANENT, message);
  }

  private static Failure passing(String message) {
    return new Failure(Failure.Kind.PASSING, message);
  }
}
