package io.tidemark.transforms.source.plugin;

import io.tidemark.options.TableSettings;
import io.tidemark.testkit.google.Request;
import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.extension.RowTransform;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.RowCollector;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Passes each row of another reader through a transform. */
record TransformedReader(
    RangeReader plain, RowTransform transform, TableSettings.OnInvalidValue onInvalidValue)
    implements RangeReader {
  private TablePlan withoutDerived(TablePlan table) {
    Set<String> derived = TransformedSource.derived(transform, table.spec().table()).keySet();
    return new TablePlan(
        table.spec().withColumns(name -> !derived.contains(name)),
        table.selection(),
        table.fields().stream().filter(field -> !derived.contains(field.column())).toList(),
        table.extractedAt(),
        table.storing());
  }

  @Override
  public List<Range> split(int tableIndex, TablePlan table) {
    return plain.split(tableIndex, withoutDerived(table));
  }

  @Override
  public String describe(TablePlan table, Range range) {
    return plain.describe(withoutDerived(table), range);
  }

  @Override
  public List<Summary> read(List<Request> requests) {
    List<Stage> stages = requests.stream().map(Stage::new).toList();
    List<Summary> read =
        plain.read(
            stages.stream()
                .map(stage -> new Request(stage.input, stage.request.range(), stage::accept))
                .toList());
    List<Summary> summaries = new ArrayList<>();
    for (int i = 0; i < read.size(); i++) {
      Summary before = read.get(i);
      Summary after = stages.get(i).output.finish();
      summaries.add(
          new Summary(
              before.infinities(),
              before.invalidValues() + after.invalidValues(),
              before.roundedValues() + after.roundedValues(),
              before.counter(),
              before.message()));
    }
    return summaries;
  }

  @Override
  public void requireDistinctKeys(TablePlan table) {
    plain.requireDistinctKeys(withoutDerived(table));
  }

  @Override
  public void close() {
    plain.close();
  }

  /** The current row of one range. */
  private final class Stage implements RowTransform.Row {
    final Request request;
    final TablePlan input;
    final RowCollector output;
    private final Map<String, Integer> positions = new LinkedHashMap<>();
    private final @Nullable Object[] values;

    Stage(Request request) {
      this.request = request;
      this.input = withoutDerived(request.table());
      this.output = new RowCollector(request.table(), onInvalidValue, request.sink());
      this.values = new Object[request.table().fields().size()];
      request
          .table()
          .spec()
          .columns()
          .keySet()
          .forEach(name -> positions.put(name, request.table().fieldOf(name)));
    }

    void accept(ColumnBatch batch) {
      List<TablePlan.Field> fields = request.table().fields();
      int[] sources = fields.stream().mapToInt(input.fields()::indexOf).toArray();
      for (int row = 0; row < batch.rows(); row++) {
        for (int i = 0; i < values.length; i++) {
          values[i] =
              sources[i] < 0
                  ? null
                  : JavaValues.get(batch.columns().get(sources[i]), row, fields.get(i).type());
        }
        if (UserCode.call(transform, () -> transform.apply(this))) {
          output.add(values);
        }
      }
    }

    @Override
    public String table() {
      return input.spec().table().name();
    }

    @Override
    public @Nullable Object get(String column) {
      return values[position(column)];
    }

    @Override
    public void set(String column, @Nullable Object value) {
      if (input.spec().key().contains(column)) {
        throw new IllegalArgumentException(
            column + " is part of the key, which a transform cannot change");
      }
      values[position(column)] = value;
    }

    private int position(String column) {
      Integer position = positions.get(column);
      if (position == null) {
        throw new IllegalArgumentException(
            "%s has no copied column %s, only %s"
                .formatted(table(), column, String.join(", ", positions.keySet())));
      }
      return position;
    }
  }
}
