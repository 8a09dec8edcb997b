package io.tidemark.transforms.source.jdbc;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.change.Selection;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.schema.Stamp;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.RowCollector;
import io.tidemark.transforms.source.Throttle;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A connection that streams each range through a result set. */
final class JdbcReader implements RangeReader {
  private final JdbcDialect dialect;
  private final ExtractSettings settings;
  private final Throttle throttle;
  private final Link link;

  JdbcReader(JdbcSource source, String runId, Throttle throttle) {
    this.dialect = source.dialect();
    this.settings = source.settings();
    this.link = new Link(() -> source.open(runId));
    this.throttle = throttle;
  }

  /** A time is asked for as a number only to keep a stamp's last digit. */
  static JdbcDialect.Getter getter(JdbcDialect dialect, SourceColumn column, ColumnType wanted) {
    JdbcDialect.Getter getter = dialect.getter(column, wanted);
    if (!column.type().isTemporal() || !wanted.isInteger()) {
      return getter;
    }
    return (row, index) -> {
      Object time = getter.get(row, index);
      return (time == null || JavaValues.toStored(time, column.type()) instanceof JavaValues.Unfit)
          ? null
          : Long.valueOf(Stamp.ticks(JavaValues.instant(time)));
    };
  }

  @Override
  public List<Range> cut(int tableIndex, TablePlan table) {
    SourceTable found = table.spec().table();
    List<String> indexed = found.query() == null ? found.key() : found.query().key();
    // Counting a run's changes would cost as much as reading them.
    long estimate =
        table.selection().reason().startsWith(Selection.EVERY_ROW)
            ? found.parts().get(0).rows()
            : 0;
    return link.read(
        open ->
            new KeyCutter(open, tableIndex, table, settings)
                .cut(
                    estimate,
                    order -> !indexed.isEmpty() && indexed.get(0).equals(order.get(0).name())));
  }

  @Override
  public Census census(TablePlan table) {
    return new KeyCensus(dialect, table, settings.tables()) {
      @Override
      protected <T> T connected(Function<Database, T> work) {
        return link.read(work);
      }
    };
  }

  @Override
  public String describe(TablePlan table, Range range) {
    return new TableSql(dialect, table.spec(), settings.tables()).select(table, range);
  }

  @Override
  public List<Summary> read(List<Request> requests) {
    return requests.stream().map(request -> link.read(open -> read(open, request))).toList();
  }

  private Summary read(Database open, Request request) {
    TablePlan table = request.table();
    JdbcDialect.Getter[] getters =
        table.fields().stream()
            .map(
                field -> getter(dialect, table.spec().table().column(field.column()), field.type()))
            .toArray(JdbcDialect.Getter[]::new);
    RowCollector rows = new RowCollector(table, settings.tables().onInvalidValue(), request.sink());
    @Nullable Object[] values = new Object[getters.length];
    open.stream(
        describe(table, request.range()),
        requireNonNullElse(settings.load().fetchSize(), dialect.fetchSize()),
        row -> {
          for (int i = 0; i < getters.length; i++) {
            values[i] = getters[i].get(row, i + 1);
          }
          throttle.took(rows.add(values));
        });
    Summary summary = rows.finish();
    dialect.requireWholeValues(open, table.spec().table().columns());
    return summary;
  }

  @Override
  public void close() {
    link.close();
  }
}
