package io.tidemark.transforms.beam;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Defaults;
import io.tidemark.transforms.beam.ExtractGraph.RunItem;
import io.tidemark.transforms.plan.Outcome;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.RunListener;
import io.tidemark.transforms.run.read.RangeCopier;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLFeatureNotSupportedException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * The adapter that lets one {@code JdbcIO.readAll}, whose SQL is fixed, read any range of any table
 * with the fast reader.
 *
 * <p>Each connection is one lane. Its statement takes a range as its parameter. Executing the
 * statement drains the range into a staged file, and yields one row, whose only column is the
 * {@link Outcome}.
 */
final class RangeDataSource {
  private final List<Run> runs;
  private final RunListener metrics;
  private @Nullable RangeCopier copier;
  private int connectedRun;

  private RangeDataSource(List<Run> runs, RunListener metrics) {
    this.runs = runs;
    this.metrics = metrics;
  }

  static DataSource of(List<Run> runs, RunListener metrics) {
    return implement(
        DataSource.class,
        Map.of("getConnection", none -> new RangeDataSource(runs, metrics).connection()));
  }

  private Connection connection() {
    return implement(
        Connection.class,
        Map.of(
            "prepareStatement",
            sql -> statement(),
            "isValid",
            seconds -> true,
            "close",
            none -> disconnect()));
  }

  private PreparedStatement statement() {
    AtomicReference<RunItem> range = new AtomicReference<>();
    return implement(
        PreparedStatement.class,
        Map.of(
            "setObject", arguments -> range.getAndSet((RunItem) arguments[1]),
            "executeQuery", none -> oneRow(copy(requireNonNull(range.get())))));
  }

  private static ResultSet oneRow(RunItem outcome) {
    AtomicBoolean hasRow = new AtomicBoolean(true);
    return implement(
        ResultSet.class,
        Map.of("next", none -> hasRow.getAndSet(false), "getObject", column -> outcome));
  }

  /** A lane is connected for one run at a time. */
  private RunItem copy(RunItem range) {
    if (copier == null || connectedRun != range.run()) {
      disconnect();
      connectedRun = range.run();
      copier = new RangeCopier(runs.get(connectedRun), metrics);
    }
    return new RunItem(connectedRun, copier.copy((Range) range.value()));
  }

  private @Nullable Object disconnect() {
    if (copier != null) {
      copier.close();
      copier = null;
    }
    return null;
  }

  /**
   * Implements a JDBC interface leniently, because another version of JdbcIO may make other calls.
   * The first case that applies answers a call:
   *
   * <ol>
   *   <li>The function that is given for the method's name.
   *   <li>The methods of {@code Object} work as usual.
   *   <li>A setting or a command, such as {@code commit}, is ignored. A question gets false or 0,
   *       and there are no warnings.
   *   <li>A request for any other object is refused as JDBC prescribes.
   * </ol>
   */
  private static <T> T implement(
      Class<T> type, Map<String, Function<Object[], @Nullable Object>> answers) {
    Object identity = new Object();
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          Function<Object[], @Nullable Object> answer = answers.get(method.getName());
          if (answer != null) {
            return answer.apply(arguments);
          } else if (method.getDeclaringClass() == Object.class) {
            return method.getName().equals("equals")
                ? proxy == arguments[0]
                : method.invoke(identity);
          } else if (method.getReturnType().isPrimitive()
              || method.getName().equals("getWarnings")) {
            return Defaults.defaultValue(method.getReturnType());
          }
          throw new SQLFeatureNotSupportedException(method.getName());
        };
    return type.cast(
        Proxy.newProxyInstance(
            RangeDataSource.class.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
