package io.tidemark.transforms.sink.bigquery.client;

import com.google.api.services.bigquery.model.Table;
import io.tidemark.options.BadOptionException;
import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.schema.ColumnType;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Queries on any table of the dataset.
 *
 * @param table null if the relation is a query
 */
public record BigQueryQueries(
    DatasetClient dataset, String relation, List<Field> fields, @Nullable Table table)
    implements TableQueries {
  @Override
  public String instantType() {
    return "TIMESTAMP";
  }

  @Override
  public String quote(String name) {
    return BigQuerySql.quote(name);
  }

  @Override
  public String partition() {
    if (table == null) {
      throw new BadOptionException(
          "__PARTITION__ needs a stored table. Group a memory table by a column or an expression.");
    }
    return PartitionExpression.of(table);
  }

  @Override
  public String combined(List<String> values) {
    return BigQuerySql.combined(values);
  }

  @Override
  public String sum(String value, ColumnType type) {
    return type.isInteger() ? "SUM(CAST(" + value + " AS NUMERIC))" : "SUM(" + value + ")";
  }

  @Override
  public String selectable(String value, ColumnType type) {
    return value;
  }

  @Override
  public void scan(String sql, Consumer<@Nullable Object[]> sink) {
    dataset.executor().scan("profile", sql, sink);
  }

  @Override
  public void close() {}
}
