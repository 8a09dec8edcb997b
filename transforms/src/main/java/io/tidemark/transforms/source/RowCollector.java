package io.tidemark.transforms.source;

import io.tidemark.options.TableSettings;
import io.tidemark.transforms.batch.BatchBuilder;
import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.ColumnType;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Checks rows of {@link JavaValues} against a plan's fields, and gathers them into batches. */
public final class RowCollector {
  /** Stands for a date of zeros, with which MySQL says that there is none. */
  public static final JavaValues.Unfit ZERO_DATE = new JavaValues.Unfit("a date of zeros");

  private final ColumnType[] types;
  private final InvalidValuePolicy invalidValues;
  private final BatchBuilder batches;

  public RowCollector(
      TablePlan table, TableSettings.OnInvalidValue onInvalidValue, Consumer<ColumnBatch> sink) {
    InvalidValuePolicy checks = new InvalidValuePolicy(table, onInvalidValue);
    this.types = table.fields().stream().map(TablePlan.Field::type).toArray(ColumnType[]::new);
    this.invalidValues = checks;
    this.batches = new BatchBuilder(List.of(types), batch -> sink.accept(checks.checked(batch)));
  }

  /** Adds one value for each field, and returns about how many bytes they are. */
  public int add(@Nullable Object[] row) {
    for (int i = 0; i < row.length; i++) {
      Object value = row[i];
      Object stored = value == null ? null : JavaValues.toStored(value, types[i]);
      if (value != null && stored instanceof JavaValues.Unfit && invalidValues.mayRound(i)) {
        Object rounded = JavaValues.toStored(JavaValues.rounded(value, types[i]), types[i]);
        if (!(rounded instanceof JavaValues.Unfit)) {
          stored = rounded;
          invalidValues.rounded();
        }
      }
      if (stored instanceof JavaValues.Unfit unfit) {
        if (unfit.equals(ZERO_DATE)) {
          invalidValues.placeholder(i, batches.rows(), unfit.reason());
        } else {
          invalidValues.invalid(i, batches.rows(), unfit.reason());
        }
        stored = null;
      }
      row[i] = stored;
    }
    return batches.add(row);
  }

  public RangeReader.Summary finish() {
    batches.flush();
    return invalidValues.summary();
  }
}
