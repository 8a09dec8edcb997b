package io.tidemark.transforms.engine;

import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.schema.ColumnType;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Scans a query within a bounded heap. The engine hands rows over 2,048 at a time however large
 * they are, so large ones are fetched in slices.
 */
public final class WideRows {
  private static final long SLICE_BYTES = 4L << 20;

  private WideRows() {}

  /** Passes on the rows, in order, of a query whose columns have the given types. */
  public static void scan(
      SqlEngine engine, String query, List<ColumnType> types, Consumer<@Nullable Object[]> sink) {
    // A chain of additions would be nested too deeply for a table of a thousand columns.
    String size =
        IntStream.range(0, types.size())
            .mapToObj(i -> sizeOf("c" + i, types.get(i)))
            .filter(Objects::nonNull)
            .collect(joining(", ", "coalesce(list_sum([", "]), 0)"));
    String columns = IntStream.range(0, types.size()).mapToObj(i -> "c" + i).collect(joining(", "));
    String rows = "(%s) wide(%s)".formatted(query, columns);
    if (types.stream().allMatch(type -> sizeOf("", type) == null)
        || engine.queryLong("SELECT coalesce(max(%s), 0) FROM %s".formatted(size, rows))
            <= 2 * SLICE_BYTES / DuckDb.VECTOR_ROWS) {
      engine.scan(query, sink);
      return;
    }
    engine.execute(
        "CREATE OR REPLACE TEMP TABLE sliced AS SELECT *, (sum(%s) OVER (ROWS UNBOUNDED PRECEDING) // %s)::BIGINT AS slice FROM %s"
            .formatted(size, SLICE_BYTES, rows));
    for (List<@Nullable String> slice :
        engine.query("SELECT DISTINCT slice FROM sliced ORDER BY 1")) {
      engine.scan("SELECT %s FROM sliced WHERE slice = %s".formatted(columns, slice.get(0)), sink);
    }
    engine.execute("DROP TABLE sliced");
  }

  private static @Nullable String sizeOf(String column, ColumnType type) {
    if (type.list()) {
      return "strlen(" + column + "::VARCHAR)";
    }
    return switch (type.kind()) {
      case TEXT -> "strlen(" + column + ")";
      case BYTES -> "octet_length(" + column + ")";
      default -> null;
    };
  }
}
