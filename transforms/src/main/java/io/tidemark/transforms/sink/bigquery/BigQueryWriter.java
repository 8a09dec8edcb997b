package io.tidemark.transforms.sink.bigquery;

import static java.util.Objects.requireNonNull;

import com.google.api.services.bigquery.model.Table;
import io.tidemark.transforms.merge.RowSet;
import io.tidemark.transforms.merge.files.DroppedRows;
import io.tidemark.transforms.merge.files.StagingArea;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.sink.RowChanges;
import io.tidemark.transforms.sink.TargetWriter;
import io.tidemark.transforms.sink.bigquery.client.DatasetClient;
import io.tidemark.transforms.sink.bigquery.client.StagingTables;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Loads the rows that were read into staging tables, and compares them with the target's there. */
final class BigQueryWriter implements TargetWriter {
  private final DatasetClient dataset;
  private final StagingTables tables;
  private final StagingArea staging;
  private final StoredRows stored;
  private final @Nullable Table table;
  private final Layout layout;
  private final Map<String, BigQueryRowSet> rowSets = new HashMap<>();
  private List<String> neededTables = List.of();

  BigQueryWriter(
      DatasetClient dataset,
      StagingTables tables,
      StagingArea staging,
      StoredRows stored,
      @Nullable Table table,
      Layout layout) {

    this.dataset = dataset;
    this.tables = tables;
    this.staging = staging;
    this.stored = stored;
    this.table = table;
    this.layout = layout;
  }

  @Override
  public RowSet rowsOf(TablePlan source, DroppedRows dropped) {
    if (table != null) {
      new Migration(stored, 0, /* keepsRows= */ !source.storing().replaces(), null, Column::name)
          .requirePossibleIn(table);
    }
    return rowSets.computeIfAbsent(
        source.label(),
        label -> new BigQueryRowSet(dataset, tables, staging, stored, layout, source));
  }

  @Override
  public boolean changesLayout(List<TablePlan> merged) {
    return table == null || !TableDefinition.hasLayout(table, layout);
  }

  @Override
  public RowChanges finish(List<TablePlan> merged) {
    List<BigQueryRowSet> rows =
        merged.stream().map(source -> requireNonNull(rowSets.get(source.label()))).toList();
    StagedTables staged =
        new StagedTables(
            stored.drift(),
            merged.stream().map(TablePlan::spec).toList(),
            rows.stream().map(BigQueryRowSet::step).toList(),
            rows.stream().flatMap(each -> each.files().stream()).toList());
    neededTables = staged.tableNames();
    return staged;
  }

  @Override
  public void close() {
    tables.deleteAllBut(neededTables);
  }
}
