package io.tidemark.transforms.sink.bigquery.client;

import static java.util.Objects.requireNonNull;

import com.google.api.services.bigquery.model.Table;
import com.google.api.services.bigquery.model.TimePartitioning;
import io.tidemark.options.BadOptionException;
import io.tidemark.options.PartitionBy;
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
    String name = table.getTableReference().getTableId();
    TimePartitioning partitions = table.getTimePartitioning();
    if (partitions == null) {
      String actual =
          table.getRangePartitioning() == null
              ? "not partitioned"
              : "partitioned by integer ranges";
      throw new BadOptionException(
          "__PARTITION__ needs a table that is partitioned by time, but %s is %s."
              .formatted(name, actual));
    }
    String field = partitions.getField();
    String column = field == null ? "_PARTITIONTIME" : BigQuerySql.quote(field);
    String type =
        field == null
            ? "TIMESTAMP"
            : BigQuerySchema.typeName(requireNonNull(BigQuerySchema.byName(table).get(field)));
    // Partitions begin and end in UTC. A DATETIME has no zone, and its functions take none.
    String zone = type.equals("TIMESTAMP") ? ", \"UTC\"" : "";
    String day = type.equals("DATE") ? column : "DATE(" + column + zone + ")";
    return switch (PartitionBy.Unit.valueOf(partitions.getType())) {
      case IDENTITY, BUCKET -> throw new IllegalStateException(partitions.getType());
      case HOUR -> {
        if (type.equals("DATE")) {
          throw new BadOptionException(
              "__PARTITION__: %s is partitioned by the hour of %s, but a DATE has no hours."
                  .formatted(name, field));
        }
        yield "%s_TRUNC(%s, HOUR%s)".formatted(type, column, zone);
      }
      case DAY -> day;
      case MONTH, YEAR -> "DATE_TRUNC(%s, %s)".formatted(day, partitions.getType());
    };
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
