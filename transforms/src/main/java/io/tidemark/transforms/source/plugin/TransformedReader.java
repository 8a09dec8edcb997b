package io.tidemark.transforms.source.plugin;

import io.tidemark.options.TableSettings;
import io.tidemark.transforms.extension.RowTransform;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.source.RangeReader;
import java.util.ArrayList;
import java.util.List;

/** Passes each row of another reader through a transform. */
record TransformedReader(
    RangeReader plain, RowTransform transform, TableSettings.OnInvalidValue onInvalidValue)
    implements RangeReader {

  @Override
  public List<Range> split(int tableIndex, TablePlan table) {
    return plain.split(tableIndex, BatchTransform.withoutDerived(transform, table));
  }

  @Override
  public String describe(TablePlan table, Range range) {
    return plain.describe(BatchTransform.withoutDerived(transform, table), range);
  }

  @Override
  public List<Summary> read(List<Request> requests) {
    List<BatchTransform> stages = new ArrayList<>();
    List<Request> plainRequests = new ArrayList<>();
    for (Request request : requests) {
      BatchTransform stage =
          new BatchTransform(transform, request.table(), onInvalidValue, request.sink());
      stages.add(stage);
      plainRequests.add(new Request(stage.input, request.range(), stage::accept));
    }
    List<Summary> read = plain.read(plainRequests);
    List<Summary> summaries = new ArrayList<>();
    for (int i = 0; i < read.size(); i++) {
      Summary before = read.get(i);
      Summary after = stages.get(i).finish();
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
    plain.requireDistinctKeys(BatchTransform.withoutDerived(transform, table));
  }

  @Override
  public void close() {
    plain.close();
  }
}
