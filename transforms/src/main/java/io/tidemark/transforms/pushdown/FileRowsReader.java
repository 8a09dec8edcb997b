package io.tidemark.transforms.pushdown;

import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.batch.BatchBuilder;
import io.tidemark.transforms.engine.DuckDb;
import io.tidemark.transforms.engine.DuckSql;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.engine.WideRows;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.store.Stores;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads the rows of a memory table's files. */
public final class FileRowsReader {
  private FileRowsReader() {}

  /** Passes on some columns of each row, in the form that {@link BatchBuilder} takes. */
  public static void scan(
      Stores stores,
      List<String> locations,
      List<Column> columns,
      Consumer<@Nullable Object[]> sink) {
    String select =
        columns.stream()
            .map(column -> DuckSql.withoutCalendar(DuckSql.quote(column.name()), column.type()))
            .collect(joining(", "));
    List<ColumnType> types = columns.stream().map(Column::type).toList();
    for (String location : locations) {
      try (SqlEngine engine = new DuckDb(stores)) {
        String file = DuckSql.readParquet(List.of(engine.readable(location, null)));
        WideRows.scan(engine, "SELECT " + select + " FROM " + file, types, sink);
      }
    }
  }
}
