package io.tidemark.transforms.model;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.TableSettings;
import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.incremental.Snapshot;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.pushdown.FileRowsReader;
import io.tidemark.transforms.pushdown.MemoryTable;
import io.tidemark.transforms.run.Endpoints;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.RowCollector;
import io.tidemark.transforms.source.Source;
import io.tidemark.transforms.source.SourceSession;
import io.tidemark.transforms.source.Throttle;
import io.tidemark.transforms.store.Stores;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A step's result as a source, so that it is stored like any table. Each file is a range. */
public record ResultSource(
    String name,
    MemoryTable.Files result,
    Stores stores,
    TableSettings.OnInvalidValue onInvalidValue)
    implements Source {
  private record Reading(Endpoints usual, MemoryTable.Files result) implements Endpoints {
    @Override
    public Source source(Run run) {
      TableSettings tables = run.settings().tables();
      String name = requireNonNull(tables.query()).targetName();
      return new ResultSource(name, result, run.stores(), tables.onInvalidValue());
    }

    @Override
    public Output output(Run run) {
      return usual.output(run);
    }
  }

  /** Returns a step's run with the step's result as its source. */
  public static Run readBy(Run run, MemoryTable.Files result) {
    return run.with(new Reading(run.endpoints(), result));
  }

  @Override
  public SourceSession connect(String runId, Consumer<Failure> onLost) {
    return new SourceSession() {
      @Override
      public Discovery discover() {
        List<SourceColumn> columns =
            result.columns().stream()
                .map(column -> SourceColumn.computed(column.name(), column.type()))
                .toList();
        SourceTable table =
            new SourceTable.Builder("", name, "query " + name, name)
                .identity("result " + name)
                .columns(columns)
                .changesUnseen("a step computed it")
                .build();
        return new Discovery(List.of(table), Map.of());
      }
    };
  }

  @Override
  public RangeReader reader(String runId, Snapshot snapshot, Throttle throttle) {
    return new RangeReader() {
      @Override
      public List<Range> split(int tableIndex, TablePlan table) {
        return IntStream.range(0, result.locations().size())
            .mapToObj(file -> Range.whole(tableIndex, file, result.locations().get(file)))
            .toList();
      }

      @Override
      public String describe(TablePlan table, Range range) {
        return String.valueOf(range.bounds());
      }

      @Override
      public List<Summary> read(List<Request> requests) {
        return requests.stream().map(ResultSource.this::read).toList();
      }
    };
  }

  private RangeReader.Summary read(RangeReader.Request request) {
    TablePlan table = request.table();
    List<Column> columns =
        table.fields().stream()
            .map(field -> field.column())
            .map(column -> new Column(column, table.spec().table().column(column).type(), null))
            .toList();
    RowCollector rows = new RowCollector(table, onInvalidValue, request.sink());
    FileRowsReader.scan(
        stores,
        List.of(requireNonNull(request.range().bounds())),
        columns,
        row -> {
          for (int i = 0; i < row.length; i++) {
            ColumnType type = columns.get(i).type();
            row[i] = type.isTemporal() ? withCalendar(row[i], type) : row[i];
          }
          rows.add(row);
        });
    return rows.finish();
  }

  /** Converts a count of days or microseconds, or a list of them, to java.time values. */
  private static @Nullable Object withCalendar(@Nullable Object value, ColumnType type) {
    if (value instanceof Object[] elements) {
      return Stream.of(elements).map(element -> withCalendar(element, type)).toArray();
    }
    return value == null ? null : JavaValues.of(((Number) value).longValue(), type);
  }
}
