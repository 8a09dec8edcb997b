package io.tidemark.transforms.run.read;

import io.tidemark.transforms.fault.Termination;
import io.tidemark.transforms.merge.SourceLookup;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.Receipt;
import io.tidemark.transforms.plan.RunPlan;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.plan.TargetPlan;
import io.tidemark.transforms.run.Parallel;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.sink.Output;
import io.tidemark.transforms.source.RangeReader;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One connection to the source, which drains ranges into staged files. */
public final class RangeStager implements SourceLookup, AutoCloseable {
  private static final long MAX_ROW_GROUP_BYTES = 64L << 20;
  private static final long SHARED_FROM_BYTES = 128L << 20;

  private final Run run;
  private final RunPlan plan;
  private final Output output;
  private final RangeReader reader;

  public RangeStager(Run run) {
    this.run = run;
    this.plan = run.plan();
    this.output = run.output();
    this.reader = run.sourceAccess().reader(plan);
  }

  /** A range, and the table and schema that it is read for. */
  record Work(TablePlan table, TableSchema schema, Range range) {}

  /** Reads ranges once, and tells {@code onRows} of each batch. A fault leaves no file behind. */
  List<Receipt> stage(List<Work> works, LongConsumer onRows) {
    Termination.haltIfBegun();
    long started = System.currentTimeMillis();
    // Each open file holds a row group, and needs room beside it for its pages and batches.
    long rowGroupBytes =
        Math.min(
            MAX_ROW_GROUP_BYTES,
            Runtime.getRuntime().maxMemory() / 8 / lanesInThisProcess() / works.size());
    List<RowShaper> shapers =
        works.stream()
            .map(
                work ->
                    new RowShaper(
                        work.table(),
                        work.schema(),
                        plan.snapshot().clock(),
                        plan.targetOf(work.table()).expected() + 1))
            .toList();
    List<StagedFile> files =
        works.stream()
            .map(
                work -> {
                  TargetPlan target = plan.targetOf(work.table());
                  return new StagedFile(
                      output.store(),
                      run.transaction(target).stagingFolder(),
                      DataFile.named(
                          work.table().label(), target.expected() + 1, work.range().index()),
                      work.schema(),
                      work.table().spec(),
                      rowGroupBytes);
                })
            .toList();
    try {
      List<RangeReader.Summary> summaries =
          reader.read(
              IntStream.range(0, works.size())
                  .mapToObj(
                      i ->
                          new RangeReader.Request(
                              works.get(i).table(),
                              works.get(i).range(),
                              batch -> {
                                Termination.haltIfBegun();
                                files.get(i).write(shapers.get(i).shape(batch));
                                onRows.accept(batch.rows());
                              }))
                  .toList());
      return IntStream.range(0, works.size())
          .mapToObj(
              i -> {
                RangeReader.Summary read = summaries.get(i);
                return new Receipt(
                    files.get(i).finish(),
                    shapers.get(i).newestCursorValue(),
                    works.get(i).range().filter() == null ? 0 : shapers.get(i).guardOnlyRows(),
                    read.infinities(),
                    read.invalidValues(),
                    read.roundedValues(),
                    shapers.get(i).sawEdgeKey(),
                    started,
                    System.currentTimeMillis(),
                    read.counter(),
                    read.message());
              })
          .toList();
    } finally {
      files.forEach(StagedFile::close);
    }
  }

  private int lanesInThisProcess() {
    int lanes = plan.readers();
    return run.settings().launch().isInProcess()
        ? lanes
        : Math.min(lanes, Runtime.getRuntime().availableProcessors());
  }

  /** Fails if two of a table's keys would be stored as one. */
  public void requireDistinctKeys(TablePlan table) {
    run.sourceAccess()
        .withRetries(
            () -> {
              reader.requireDistinctKeys(table);
              return table;
            });
  }

  @Override
  public boolean isOneInstant(TablePlan table) {
    return plan.isOneInstant(table);
  }

  @Override
  public long count(TablePlan table) {
    return inShares(table, (each, share) -> each.keyQueries(table).count(share)).stream()
        .mapToLong(Long::longValue)
        .sum();
  }

  @Override
  public @Nullable Map<Long, Buckets.Checksum> checksums(TablePlan table, Buckets buckets) {
    Map<Long, Buckets.Checksum> all = new HashMap<>();
    for (Optional<Map<Long, Buckets.Checksum>> some :
        inShares(
            table,
            (each, share) ->
                Optional.ofNullable(each.keyQueries(table).checksums(share, buckets)))) {
      if (some.isEmpty()) {
        return null;
      }
      some.get().forEach((id, checksums) -> all.merge(id, checksums, Buckets.Checksum::plus));
    }
    return all;
  }

  /** Asks about a large table on the connections that no other lane can be using. */
  private <T> List<T> inShares(
      TablePlan table, BiFunction<RangeReader, RangeReader.Share, T> question) {
    boolean large =
        isOneInstant(table)
            && table.spec().table().parts().stream().mapToLong(SourceTable.Part::bytes).sum()
                >= SHARED_FROM_BYTES;
    int shares = large ? Math.max(1, plan.readers() / plan.targetsThatAskAgain()) : 1;
    return Parallel.map(
        IntStream.range(0, shares).boxed().toList(),
        shares,
        index -> {
          try (RangeReader another = index == 0 ? null : run.sourceAccess().reader(plan)) {
            return run.sourceAccess()
                .withRetries(
                    () ->
                        question.apply(
                            another == null ? reader : another,
                            new RangeReader.Share(index, shares)));
          }
        });
  }

  @Override
  public List<DataFile> fetch(TablePlan table, TableSchema schema, Buckets buckets, Set<Long> ids) {
    return stageEach(table, schema, reader.keyQueries(table).rangesOf(buckets, ids));
  }

  @Override
  public @Nullable List<DataFile> fetch(
      TablePlan table, TableSchema schema, List<List<@Nullable String>> keys) {
    List<Range> ranges = reader.keyQueries(table).rangesOf(keys);
    return ranges == null ? null : stageEach(table, schema, ranges);
  }

  private List<DataFile> stageEach(TablePlan table, TableSchema schema, List<Range> ranges) {
    return Receipt.files(
        ranges.stream()
            .map(
                range ->
                    run.sourceAccess()
                        .withRetries(
                            () ->
                                stage(List.of(new Work(table, schema, range)), rows -> {}).get(0)))
            .toList());
  }

  @Override
  public void close() {
    reader.close();
  }
}
