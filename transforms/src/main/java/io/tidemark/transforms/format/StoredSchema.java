package io.tidemark.transforms.format;

import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.TableSchema;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A {@link TableSchema} as it is stored. */
public record StoredSchema(List<StoredColumn> columns) {
  record StoredColumn(String name, String type, @Nullable String source) {}

  public static StoredSchema of(TableSchema schema) {
    return new StoredSchema(
        schema.columns().stream()
            .map(
                column ->
                    new StoredColumn(column.name(), column.type().toString(), column.source()))
            .toList());
  }

  public TableSchema toSchema() {
    return new TableSchema(
        columns.stream()
            .map(column -> new Column(column.name, ColumnType.parse(column.type), column.source))
            .toList());
  }
}
