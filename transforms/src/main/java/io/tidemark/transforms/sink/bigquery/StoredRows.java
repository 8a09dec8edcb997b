package io.tidemark.transforms.sink.bigquery;

import com.google.api.services.bigquery.model.Table;
import com.google.api.services.bigquery.model.TableFieldSchema;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.sink.TargetState;
import io.tidemark.transforms.sink.bigquery.client.BigQuerySchema;
import io.tidemark.transforms.sink.bigquery.client.BigQuerySql;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A table's rows, seen through the schema that they are to have.
 *
 * @param table its name in SQL
 * @param fields the table's present fields; none if the table does not exist
 * @param stored the schema of the last commit, or null
 * @param sources the sources of that commit
 */
record StoredRows(
    String table,
    Map<String, TableFieldSchema> fields,
    @Nullable TableSchema stored,
    Set<String> sources,
    Drift drift) {
  static StoredRows in(String name, @Nullable Table table, TargetState state, Drift drift) {
    return new StoredRows(
        name, BigQuerySchema.byName(table), state.schema(), state.sources().keySet(), drift);
  }

  boolean hasRowsOf(String source) {
    return !fields.isEmpty() && sources.contains(source);
  }

  /** Returns the stored column that a column continues, if the table still has it. */
  @Nullable Column origin(Column column) {
    String name = drift.storedAs().get(column.name());
    return Stream.ofNullable(stored)
        .flatMap(schema -> schema.columns().stream())
        .filter(
            old -> old.name().equals(name) && BigQuerySchema.holds(fields.get(name), old.type()))
        .findFirst()
        .orElse(null);
  }

  /** Returns a column's value in a stored row t. */
  String value(Column column) {
    Column origin = origin(column);
    if (origin != null) {
      return BigQuerySql.cast(BigQuerySql.of("t", origin), origin.type(), column.type());
    }
    return (column.equals(Column.SOURCE_TABLE) && sources.size() == 1)
        ? BigQuerySql.literal(sources.iterator().next())
        : BigQuerySql.nothing(column.type());
  }

  /** Returns a relation of one source's rows. BigQuery reads only the columns that a query uses. */
  String of(String source) {
    StringJoiner values = new StringJoiner(", ");
    for (Column column : drift.schema().columns()) {
      String value =
          column.equals(Column.SOURCE_TABLE) ? BigQuerySql.literal(source) : value(column);
      values.add(value + " AS " + BigQuerySql.quote(column.name()));
    }
    String label = BigQuerySql.literal(storedLabel(source));
    String where = " WHERE " + BigQuerySql.of("t", Column.SOURCE_TABLE) + " = " + label;
    return "(SELECT %s FROM %s t%s)"
        .formatted(values, table, origin(Column.SOURCE_TABLE) == null ? "" : where);
  }

  private String storedLabel(String source) {
    return drift.renamedSources().entrySet().stream()
        .filter(renamed -> renamed.getValue().equals(source))
        .map(Map.Entry::getKey)
        .findFirst()
        .orElse(source);
  }
}
