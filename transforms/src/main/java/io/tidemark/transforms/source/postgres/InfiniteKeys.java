package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Conditions;
import io.tidemark.transforms.source.jdbc.TableSql;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/**
 * Finds keys that differ only in that one holds an infinity, and the other the time that stands for
 * it in files.
 */
final class InfiniteKeys {
  private static final String FIRST = "'0001-01-01 00:00:00+00'";
  private static final String LAST = "'9999-12-31 23:59:59.999999+00'";

  private InfiniteKeys() {}

  static void requireDistinct(PartTransactions transactions, TablePlan table, TableSql sql) {
    SourceTable source = table.spec().table();
    // A date that is stored as a timestamp keeps its distance from the last microsecond.
    List<SourceColumn> times =
        IntStream.of(table.temporalKeyFields())
            .mapToObj(table.fields()::get)
            .filter(
                field ->
                    field.type().kind() == ColumnType.Kind.DATE
                        || source.column(field.column()).type().kind() != ColumnType.Kind.DATE)
            .map(field -> source.column(field.column()))
            .toList();
    if (times.isEmpty()) {
      return;
    }
    String toStored =
        "CASE %1$s WHEN 'infinity' THEN %2$s WHEN '-infinity' THEN %3$s ELSE %1$s END";
    List<String> stored = new ArrayList<>();
    StringJoiner shown = new StringJoiner(", ");
    for (String name : table.spec().key()) {
      SourceColumn column = source.column(name);
      String value =
          times.contains(column) ? toStored.formatted(column.sql(), LAST, FIRST) : column.sql();
      stored.add(value);
      shown.add("concat(%s, %s)".formatted(POSTGRES.literal(name + "="), value));
    }
    String edges = " IN ('infinity', '-infinity', %s, %s)".formatted(FIRST, LAST);
    String atAnEdge = Conditions.or(times.stream().map(column -> column.sql() + edges).toList());

    String differ =
        times.stream()
            .map(column -> "min(%1$s) <> max(%1$s)".formatted(column.sql()))
            .collect(joining(" OR "));
    for (SourceTable.Part part : source.plainParts()) {
      String query =
          "SELECT concat_ws(', ', %s)%s GROUP BY %s HAVING %s LIMIT 1"
              .formatted(shown, sql.from(part, "", atAnEdge), String.join(", ", stored), differ);
      List<String> repeated =
          transactions.on(table, part, "", database -> database.queryTexts(query));
      if (!repeated.isEmpty()) {
        String asText =
            times.stream()
                .map(column -> source.name() + "." + column.name() + ":text")
                .collect(joining(","));
        throw new TidemarkException(
            "Two rows would be stored with the key %s, because one of them has an infinity, which is stored as that time. Keep them apart with --columnTypes='%s'."
                .formatted(repeated.get(0), asText));
      }
    }
  }
}
