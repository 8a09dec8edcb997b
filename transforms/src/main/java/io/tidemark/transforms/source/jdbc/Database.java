package io.tidemark.transforms.source.jdbc;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A connection whose errors are explained by its dialect. One thread uses it at a time. */
public final class Database implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Database.class);

  /** A function that may use JDBC. */
  public interface Call<A, T> {
    T apply(A argument) throws SQLException;
  }

  /** Logs in through a driver. */
  public interface Opener {
    Connection open() throws SQLException;
  }

  /** Takes the current row. */
  interface RowConsumer {
    void accept(ResultSet row) throws SQLException;
  }

  private final Connection connection;
  private final Dialect dialect;
  private @Nullable StallWatch stallWatch;
  private String mark = "";

  /** Connects. */
  public Database(Dialect dialect, Opener opener) {
    this.dialect = dialect;
    try {
      this.connection = opener.open();
    } catch (SQLException e) {
      throw explained(e);
    }
  }

  Dialect dialect() {
    return dialect;
  }

  /**
   * Aborts this connection if it falls silent for good.
   *
   * @param serverIsAtWork asks on a connection of its own whether an answer may still come. It must
   *     return within about the timeout, and must not throw
   */
  public void watchForStalls(Duration timeout, BooleanSupplier serverIsAtWork) {
    stallWatch = new StallWatch(timeout, serverIsAtWork, this::abort);
  }

  /** Replaces the stall watch with a timeout, for a query that keeps sending messages. */
  public void expectAnswersWithin(Duration timeout) {
    if (stallWatch != null) {
      stallWatch.close();
    }
    setNetworkTimeout((int) timeout.toMillis());
  }

  /** Notes that a part of a long answer has arrived. */
  public void heard() {
    if (stallWatch != null) {
      stallWatch.heard();
    }
  }

  /** Starts the queries of some work with a comment, which the server's process list shows. */
  <T> T marked(String comment, Function<Database, T> work) {
    mark = comment;
    try {
      return work.apply(this);
    } finally {
      mark = "";
    }
  }

  /** Runs one or more statements. The text is sent as it is. */
  public void execute(String sql) {
    withStatement(statement -> statement.execute(sql));
  }

  public <T> List<T> query(String sql, Call<ResultSet, T> reader) {
    return withStatement(statement -> all(statement.executeQuery(mark + sql), reader));
  }

  public <T> T queryOne(String sql, Call<ResultSet, T> reader) {
    return query(sql, reader).get(0);
  }

  public List<String> queryTexts(String sql) {
    return query(sql, row -> row.getString(1));
  }

  public String queryText(String sql) {
    return queryTexts(sql).get(0);
  }

  public long queryLong(String sql) {
    return queryOne(sql, row -> row.getLong(1));
  }

  public boolean queryBoolean(String sql) {
    return queryOne(sql, row -> row.getBoolean(1));
  }

  /** Returns a value for each row, by the unique number in the row's first column. */
  public <T> Map<Long, T> queryById(String sql, Call<ResultSet, T> reader) {
    return query(sql, row -> Map.entry(row.getLong(1), reader.apply(row))).stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  /** Runs a query with text parameters. */
  public <T> List<T> query(String sql, List<String> parameters, Call<ResultSet, T> reader) {
    return with(
        open -> {
          try (PreparedStatement statement = open.prepareStatement(sql)) {
            for (int i = 0; i < parameters.size(); i++) {
              statement.setString(i + 1, parameters.get(i));
            }
            return all(statement.executeQuery(), reader);
          }
        });
  }

  /**
   * Runs several statements in one round trip, and returns the rows of the last one that gives any
   * result.
   */
  public <T> List<T> queryLast(String sql, Call<ResultSet, T> reader) {
    return withStatement(
        statement -> {
          List<T> values = List.of();
          for (boolean hasRows = statement.execute(sql);
              hasRows || statement.getUpdateCount() >= 0;
              hasRows = statement.getMoreResults()) {
            if (hasRows) {
              values = all(statement.getResultSet(), reader);
            }
          }
          return values;
        });
  }

  private static <T> List<T> all(ResultSet rows, Call<ResultSet, T> reader) throws SQLException {
    List<T> values = new ArrayList<>();
    while (rows.next()) {
      values.add(reader.apply(rows));
    }
    return values;
  }

  /** Gives the reader a query's result before its first row. */
  public <T> T inspect(String sql, Call<ResultSet, T> reader) {
    return withStatement(statement -> reader.apply(statement.executeQuery(sql)));
  }

  /**
   * Streams a large result. After an error the connection must be abandoned, since closing the
   * result would first read all of it.
   */
  void stream(String sql, int fetchSize, RowConsumer consumer) {
    with(
        open -> {
          Statement statement = open.createStatement();
          statement.setEscapeProcessing(false);
          statement.setFetchSize(fetchSize);
          ResultSet rows = statement.executeQuery(mark + sql);
          while (rows.next()) {
            heard();
            consumer.accept(rows);
          }
          statement.close();
          return statement;
        });
  }

  /** Releases the locks and the snapshot of the queries so far. */
  public void endTransaction() {
    with(
        open -> {
          if (!open.getAutoCommit()) {
            open.rollback();
          }
          return open;
        });
  }

  /** Closes the connection without waiting for the server. */
  public void abandon() {
    abort();
    close();
  }

  private void abort() {
    try {
      connection.abort(Runnable::run);
    } catch (SQLException e) {
      LOG.debug("The driver cannot abort a connection, so it is only closed", e);
    }
  }

  private <T> T withStatement(Call<Statement, T> work) {
    return with(
        open -> {
          try (Statement statement = open.createStatement()) {
            statement.setEscapeProcessing(false);
            return work.apply(statement);
          }
        });
  }

  public void setNetworkTimeout(int millis) {
    with(
        open -> {
          open.setNetworkTimeout(Runnable::run, millis);
          return millis;
        });
  }

  public synchronized <T> T with(Call<Connection, T> work) {
    StallWatch watch = stallWatch;
    if (watch != null) {
      watch.callBegan();
    }
    try {
      return work.apply(connection);
    } catch (SQLException e) {
      throw explained(e);
    } finally {
      if (watch != null) {
        watch.callEnded();
      }
    }
  }

  private TidemarkException explained(SQLException error) {
    boolean stalled = stallWatch != null && stallWatch.hasAborted();
    Failure failure = stalled ? StallWatch.STALLED : dialect.explain(error);
    return new TidemarkException(failure.kind(), failure.message(), error);
  }

  /**
   * Returns the result of optional work, or nothing if the database refuses the work for good.
   *
   * @param purpose completes "The database refused to" in the log
   */
  public static <T> Optional<T> unlessRefused(String purpose, Supplier<T> work) {
    try {
      return Optional.ofNullable(work.get());
    } catch (TidemarkException e) {
      rethrowUnlessPermanent(e);
      LOG.debug("The database refused to {} (SQLSTATE {})", purpose, stateOf(e));
      return Optional.empty();
    }
  }

  /** Throws the exception again, unless a retry would give the same error. */
  static void rethrowUnlessPermanent(TidemarkException fault) {
    if (fault.failure().kind() != Failure.Kind.PERMANENT) {
      throw fault;
    }
  }

  /** Returns the SQLSTATE of an error, or an empty string. */
  public static String stateOf(TidemarkException fault) {
    return fault.getCause() instanceof SQLException error
        ? requireNonNullElse(error.getSQLState(), "")
        : "";
  }

  @Override
  public void close() {
    if (stallWatch != null) {
      stallWatch.close();
    }
    try (connection) {
      // Some drivers commit when they are closed.
      if (!connection.isClosed() && !connection.getAutoCommit()) {
        connection.rollback();
      }
    } catch (SQLException e) {
      LOG.debug("The connection was already broken, so the server ends its transaction", e);
    }
  }
}
