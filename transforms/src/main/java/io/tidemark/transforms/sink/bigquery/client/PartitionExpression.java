package io.tidemark.transforms.sink.bigquery.client;

import static java.util.Objects.requireNonNull;

import com.google.api.services.bigquery.model.Table;
import com.google.api.services.bigquery.model.TimePartitioning;
import io.tidemark.options.BadOptionException;
import io.tidemark.options.BigQuerySettings;

/** The expression for the partition of a table's row, as a query may write it. */
final class PartitionExpression {
  private PartitionExpression() {}

  /** Returns it, or throws {@link BadOptionException} if the table has no time partitions. */
  static String of(Table table) {
    String name = table.getTableReference().getTableId();
    TimePartitioning partitions = table.getTimePartitioning();
    if (partitions == null) {
      throw new BadOptionException(
          "__PARTITION__ needs a table that is partitioned by time, but %s is %s."
              .formatted(
                  name,
                  table.getRangePartitioning() == null
                      ? "not partitioned"
                      : "partitioned by integer ranges"));
    }
    String field = partitions.getField();
    String column = field == null ? "_PARTITIONTIME" : BigQuerySql.quote(field);
    String type =
        field == null
            ? "TIMESTAMP"
            : BigQuerySchema.typeName(requireNonNull(BigQuerySchema.byName(table).get(field)));
    // Partitions are cut in UTC. A DATETIME has no zone, and its functions take none.
    String zone = type.equals("TIMESTAMP") ? ", \"UTC\"" : "";
    String day = type.equals("DATE") ? column : "DATE(" + column + zone + ")";
    return switch (BigQuerySettings.Unit.valueOf(partitions.getType())) {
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
}
