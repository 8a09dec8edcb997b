package io.tidemark.transforms.beam;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.plan.Outcome;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.read.RangeCopier;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Lets one {@code JdbcIO.readAll}, whose SQL is fixed, read any range of any table.
 *
 * <p>Each connection is a lane's {@link RangeCopier}. Its statement takes a range as its parameter
 * and yields one row, even for an empty range; reading that row's column drains the range into a
 * file and gives the {@link Outcome}.
 */
final class RangeDataSource {
  private interface Calls {
    @Nullable Object answer(String method, Object[] arguments) throws SQLException;
  }

  /** Is connected for one run at a time. */
  private static final class Lane {
    private final List<Run> runs;
    private @Nullable RangeCopier copier;
    private int run;

    Lane(List<Run> runs) {
      this.runs = runs;
    }

    ExtractGraph.RunItem copy(ExtractGraph.RunItem range) {
      if (copier == null || run != range.run()) {
        close();
        run = range.run();
        copier = new RangeCopier(runs.get(run));
      }
      return new ExtractGraph.RunItem(run, copier.copy((Range) range.value()));
    }

    void close() {
      if (copier != null) {
        copier.close();
        copier = null;
      }
    }
  }

  private RangeDataSource() {}

  static DataSource of(List<Run> runs) {
    return implement(
        DataSource.class,
        (method, arguments) ->
            method.equals("getConnection") ? connection(new Lane(runs)) : unsupported(method));
  }

  private static Connection connection(Lane copier) {
    return implement(
        Connection.class,
        (method, arguments) ->
            switch (method) {
              case "prepareStatement" -> statement(copier);
              case "close" -> {
                copier.close();
                yield null;
              }
              default -> unsupported(method);
            });
  }

  private static PreparedStatement statement(Lane copier) {
    AtomicReference<ExtractGraph.RunItem> range = new AtomicReference<>();
    return implement(
        PreparedStatement.class,
        (method, arguments) ->
            switch (method) {
              case "setObject" -> range.getAndSet((ExtractGraph.RunItem) arguments[1]);
              case "executeQuery" -> result(copier, requireNonNull(range.get()));
              case "setFetchSize", "close" -> null;
              default -> unsupported(method);
            });
  }

  private static ResultSet result(Lane copier, ExtractGraph.RunItem range) {
    AtomicBoolean hasRow = new AtomicBoolean(true);
    return implement(
        ResultSet.class,
        (method, arguments) ->
            switch (method) {
              case "next" -> hasRow.getAndSet(false);
              case "getObject" -> copier.copy(range);
              case "close" -> null;
              default -> unsupported(method);
            });
  }

  private static Object unsupported(String method) throws SQLException {
    throw new SQLFeatureNotSupportedException(method);
  }

  private static <T> T implement(Class<T> type, Calls calls) {
    InvocationHandler handler =
        (proxy, method, arguments) -> calls.answer(method.getName(), arguments);
    return type.cast(
        Proxy.newProxyInstance(
            RangeDataSource.class.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
