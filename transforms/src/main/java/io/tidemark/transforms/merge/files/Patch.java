package io.tidemark.transforms.merge.files;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.engine.DuckSql;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.parquet.RowFile;
import io.tidemark.transforms.parquet.RowGroups;
import io.tidemark.transforms.plan.DataFile;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;

/**
 * Rewrites a file that loses few rows. Only the row groups that hold them are encoded again, and
 * the others are copied.
 */
final class Patch {
  /** Fewer rows are quicker to write whole, unless they are very wide. */
  private static final long MIN_ROWS = 20_000;

  private Patch() {}

  /** Returns the new file, or nothing if the whole file should be written again. */
  static Optional<DataFile> write(Rewrite rewrite, StagingArea staging, RewriteOutput output) {
    FileRows input = rewrite.input();
    DataFile file = input.files().get(0);
    if (rewrite.dropped() == null
        || input.files().size() > 1
        || input.drifts()
        || !input.written().fieldIds().isEmpty()
        || (file.rows() < MIN_ROWS && file.bytes() < RowFile.ROW_GROUP_BYTES)) {
      return Optional.empty();
    }
    SqlEngine engine = staging.engine();
    RowGroups stored =
        RowGroups.of(
            engine.stores().at(engine.readable(input.locations().get(0), null)), "", file.bytes());
    List<RowGroups.Span> spans = stored.spans();
    Set<Integer> touched = touched(rewrite, engine, spans);
    long copiedRows =
        IntStream.range(0, spans.size())
            .filter(i -> !touched.contains(i))
            .mapToLong(i -> spans.get(i).end() - spans.get(i).first())
            .sum();
    if (2 * copiedRows < file.rows()
        || copiedRows >= rewrite.rows()
        || spans.get(spans.size() - 1).end() != file.rows()) {
      return Optional.empty();
    }

    String remaining = rewrite.remaining(engine, input.schema().columns());
    String relation =
        touched.stream()
            .map(spans::get)
            .map(
                span ->
                    "SELECT * FROM %s WHERE position >= %s AND position < %s"
                        .formatted(remaining, span.first(), span.end()))
            .collect(joining(" UNION ALL ", "(", ")"));
    DataFile part = output.write(relation, rewrite.rows() - copiedRows);
    try {
      RowGroups fresh = RowGroups.of(staging.store(), staging.path(part), part.bytes());
      if (!stored.fitsWith(fresh)) {
        return Optional.empty();
      }
      DataFile whole = DataFile.named(file.source(), file.run(), 0);
      long bytes =
          stored
              .only(i -> !touched.contains(i))
              .writeWith(fresh, staging.store(), staging.path(whole));
      return Optional.of(whole.holding(rewrite.rows(), bytes, file.keys()));
    } finally {
      staging.store().delete(staging.path(part));
    }
  }

  private static Set<Integer> touched(
      Rewrite rewrite, SqlEngine engine, List<RowGroups.Span> spans) {
    long[] firsts = spans.stream().mapToLong(RowGroups.Span::first).toArray();
    Set<Integer> touched = new TreeSet<>();
    String query =
        "SELECT position FROM %s WHERE name = %s"
            .formatted(
                rewrite.droppedRows(engine),
                DuckSql.literal(rewrite.input().files().get(0).name()));
    engine.scan(
        query,
        row -> {
          int found = Arrays.binarySearch(firsts, (Long) requireNonNull(row[0]));
          touched.add(found >= 0 ? found : -found - 2);
        });
    return touched;
  }
}
