package io.tidemark.transforms;

import static java.util.Objects.requireNonNull;

import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.run.RangeCopier;
import io.tidemark.transforms.run.Run;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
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

  private RangeDataSource() {}

  static DataSource of(Run run) {
    return implement(
        DataSource.class,
        (method, arguments) ->
            method.equals("getConnection")
                ? connection(new RangeCopier(run))
                : unsupported(method));
  }

  private static Connection connection(RangeCopier copier) {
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

  private static PreparedStatement statement(RangeCopier copier) {
    AtomicReference<Range> range = new AtomicReference<>();
    return implement(
        PreparedStatement.class,
        (method, arguments) ->
            switch (method) {
              case "setObject" -> range.getAndSet((Range) arguments[1]);
              case "executeQuery" -> result(copier, requireNonNull(range.get()));
              case "setFetchSize", "close" -> null;
              default -> unsupported(method);
            });
  }

  private static ResultSet result(RangeCopier copier, Range range) {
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
