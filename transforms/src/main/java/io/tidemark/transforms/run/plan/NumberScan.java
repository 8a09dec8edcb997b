package io.tidemark.transforms.run.plan;

import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.batch.ColumnVector;
import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.batch.ListVector;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Parallel;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Lanes;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TablePlan.Field;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.NumberExtent;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.RangeReader.Request;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads every value of a plan's provisional columns, as text, to learn which types they need. */
final class NumberScan {
  private static final Logger LOG = LoggerFactory.getLogger(NumberScan.class);
  private final Run run;
  private final Map<String, Map<String, NumberExtent>> extents = new ConcurrentHashMap<>();

  private NumberScan(Run run) {
    this.run = run;
  }

  /** Returns the extents of the selected rows by label and column, without contested tables. */
  static Map<String, Map<String, NumberExtent>> of(Run run, RunPlan resolved) {
    List<TablePlan> tables =
        resolved.tables().stream()
            .filter(table -> !table.spec().provisional().isEmpty())
            .filter(table -> !resolved.contested().containsKey(table.label()))
            .map(NumberScan::asText)
            .toList();
    return tables.isEmpty() ? Map.of() : new NumberScan(run).scan(resolved.with(tables, List.of()));
  }

  private static TablePlan asText(TablePlan table) {
    Set<String> provisional = table.spec().provisional();
    TableSpec spec = table.spec().withColumns(provisional::contains).withTypes(Map.of(), Set.of());
    List<Field> fields =
        spec.copiedColumns().stream().map(each -> new Field(each.name(), each.type())).toList();
    return new TablePlan(spec, table.selection(), fields, table.extractedAt(), table.storing());
  }

  private Map<String, Map<String, NumberExtent>> scan(RunPlan unsplit) {
    List<Range> ranges = new ArrayList<>();
    try (RangeReader reader = run.sourceAccess().reader(run.source().plain(), unsplit)) {
      for (int i = 0; i < unsplit.tables().size(); i++) {
        int index = i;
        TablePlan table = unsplit.tables().get(i);
        extents.put(table.label(), new ConcurrentHashMap<>());
        attempt(table, () -> ranges.addAll(reader.split(index, table)));
      }
    }
    RunPlan plan = unsplit.with(unsplit.tables(), ranges);
    List<List<Range>> lanes = Lanes.deal(ranges, plan.readers(), Range::bytes);
    Parallel.map(lanes, plan.readers(), lane -> scan(plan, lane));
    return extents;
  }

  private List<Range> scan(RunPlan plan, List<Range> lane) {
    try (RangeReader reader = run.sourceAccess().reader(run.source().plain(), plan)) {
      for (Range range : lane) {
        TablePlan table = plan.tables().get(range.table());
        Request request = new Request(table, range, batch -> measure(table, batch));
        attempt(table, () -> reader.read(List.of(request)));
      }
    }
    return lane;
  }

  /** A failure of one table is only logged, because the read that follows will report it. */
  private void attempt(TablePlan table, Supplier<?> work) {
    try {
      run.sourceAccess().withRetries(work);
    } catch (TidemarkException e) {
      if (e.failure().kind() == Failure.Kind.CONTESTED) {
        extents.remove(table.label());
      } else if (e.failure().kind() != Failure.Kind.PERMANENT) {
        throw e;
      }
      LOG.info("Could not measure the numbers of {} ({})", table.label(), e.failure().kind());
    }
  }

  private void measure(TablePlan table, ColumnBatch batch) {
    for (int field = 0; field < table.fields().size(); field++) {
      ColumnVector vector = batch.columns().get(field);
      ColumnVector texts = vector instanceof ListVector lists ? lists.elements : vector;
      NumberExtent extent = NumberExtent.NONE;
      for (int i = 0; i < texts.size; i++) {
        if (JavaValues.get(texts, i, ColumnType.of(ColumnType.Kind.TEXT)) instanceof String text) {
          extent = extent.plus(NumberExtent.of(text));
        }
      }
      extents
          .getOrDefault(table.label(), new HashMap<>())
          .merge(table.fields().get(field).column(), extent, NumberExtent::plus);
    }
  }
}
