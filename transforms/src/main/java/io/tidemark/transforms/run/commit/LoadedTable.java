package io.tidemark.transforms.run.commit;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.transforms.merge.Merge;
import io.tidemark.transforms.plan.Receipt;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TableReport;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.SourceState;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * A table whose every range has been read, with one receipt each.
 *
 * @param kept what earlier attempts read; the same ranges' receipts then hold only later changes
 */
public record LoadedTable(TablePlan table, List<Receipt> receipts, List<Receipt> kept) {

  private static final int MAX_TIMED_RANGES = 100;

  private Stream<Receipt> all() {
    return Stream.concat(kept.stream(), receipts.stream());
  }

  /** See {@link Receipt#edgeKeys}. */
  boolean hasEdgeKeys() {
    return all().anyMatch(Receipt::edgeKeys);
  }

  /** Returns the state to store with these rows. */
  SourceState nextState() {
    TableSpec spec = table.spec();
    Long newest =
        all()
            .map(Receipt::newestCursorValue)
            .filter(Objects::nonNull)
            .max(Long::compare)
            .orElse(null);
    return new SourceState(
        spec.mode(),
        table.storing().retention(),
        spec.storedKey(),
        spec.copiedColumns().stream()
            .map(
                column -> new SourceState.KnownColumn(column.name(), column.id(), column.notNull()))
            .toList(),
        table.extractedAt(),
        Instant.now().toString(),
        table
            .selection()
            .next()
            .afterReading(spec.cursor(), newest)
            .withCounter(receipts.get(0).counter()),
        table.storing().firstLabel(),
        table.storing().entity());
  }

  /** Returns the report, apart from the bytes, which are known once the files are written. */
  TableReport report(Merge.Result merged, List<String> targetChanges) {
    long started = receipts.stream().mapToLong(Receipt::startedMillis).min().orElse(0);
    long finished = receipts.stream().mapToLong(Receipt::finishedMillis).max().orElse(0);
    return new TableReport(
        table.label(),
        table.spec().target(),
        TableReport.Status.COMMITTED,
        requireNonNullElse(receipts.get(0).message(), table.selection().reason()),
        receipts.stream().mapToLong(Receipt::rows).sum() + merged.fetchedRows(),
        merged.addedRows(),
        merged.deletedRows(),
        kept.stream().mapToLong(Receipt::rows).sum(),
        merged.guardOnlyRows(),
        all().mapToLong(Receipt::infinities).sum(),
        all().mapToLong(Receipt::invalidValues).sum(),
        all().mapToLong(Receipt::roundedValues).sum(),
        0,
        0,
        receipts.size(),
        (finished - started) / 1000.0,
        nextState().change().watermark(),
        Stream.concat(targetChanges.stream(), table.storing().schemaChanges().stream()).toList(),
        rangeSeconds(),
        null);
  }

  private List<Double> rangeSeconds() {
    double[] slowest = new double[Math.min(receipts.size(), MAX_TIMED_RANGES)];
    for (int i = 0; i < receipts.size(); i++) {
      int group = i * slowest.length / receipts.size();
      slowest[group] =
          Math.max(
              slowest[group],
              (receipts.get(i).finishedMillis() - receipts.get(i).startedMillis()) / 1000.0);
    }
    return Arrays.stream(slowest).boxed().toList();
  }
}
