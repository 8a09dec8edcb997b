package io.tidemark.transforms.sink.bigquery;

import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.bigquery.client.BigQueryApi;
import io.tidemark.transforms.sink.bigquery.client.BigQuerySql;
import io.tidemark.transforms.sink.bigquery.client.StagingTables;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The statements that change a table's rows, within the commit's transaction. */
final class DataStatements {
  private final BigQueryApi api;
  private final String table;
  private final Migration migration;
  private final StagedTables staged;
  private final TableSchema schema;

  DataStatements(BigQueryApi api, String target, Migration migration, StagedTables staged) {
    this.api = api;
    this.table = api.sql(target);
    this.migration = migration;
    this.staged = staged;
    this.schema = staged.drift().schema();
  }

  /**
   * Returns the statements in order: fill new columns, rename sources, delete the replaced rows,
   * and insert or merge the staged rows.
   */
  List<String> all(boolean replacesAll) {
    List<String> statements = new ArrayList<>();
    if (!migration.filled.isEmpty()) {
      statements.add(
          migration.filled.entrySet().stream()
              .map(column -> "t." + BigQuerySql.quote(column.getKey()) + " = " + column.getValue())
              .collect(joining(", ", "UPDATE " + table + " t SET ", " WHERE TRUE")));
    }
    if (schema.namesSources()) {
      for (var renamed : staged.drift().renamedSources().entrySet()) {
        statements.add(
            "UPDATE %s t SET %s WHERE %s"
                .formatted(table, sourceIs(renamed.getValue()), sourceIs(renamed.getKey())));
      }
    }
    List<String> replaced = staged.replacedSources();
    if (!replaced.isEmpty()) {
      // Unlike a load that truncates, this leaves the table's access policies alone.
      String condition =
          replacesAll ? "TRUE" : replaced.stream().map(this::sourceIs).collect(joining(" OR "));
      statements.add("DELETE FROM %s t WHERE %s".formatted(table, condition));
    }
    for (StagedTables.Step step : staged.steps()) {
      if (step.table() != null) {
        String rows = api.sql(step.table());
        statements.add(
            step.action() == StagedTables.Action.MERGE ? merge(step, rows) : insert(rows));
      }
    }
    return statements;
  }

  private String insert(String rows) {
    String values = BigQuerySql.of("s", schema.columns());
    return "INSERT INTO %s (%s) SELECT %s FROM %s s".formatted(table, names(), values, rows);
  }

  private String merge(StagedTables.Step step, String rows) {
    Stream<TableSpec> specs = staged.specs().stream();
    TableSpec spec =
        specs.filter(each -> each.table().label().equals(step.source())).findFirst().orElseThrow();
    List<Column> key = schema.forSources(spec.storedKey());
    return """
    MERGE INTO %s t USING %s s ON %s%s%s
    WHEN MATCHED AND s.%s THEN DELETE
    WHEN MATCHED THEN UPDATE SET %s
    WHEN NOT MATCHED AND NOT s.%s THEN INSERT (%s) VALUES (%s)\
    """
        .formatted(
            table,
            rows,
            BigQuerySql.sameKey(spec, key, this::inTable),
            schema.namesSources() ? " AND " + sourceIs(step.source()) : "",
            BigQuerySql.within(inTable(key.get(0)), step.bounds()),
            StagingTables.DELETED,
            schema.columns().stream()
                .map(column -> inTable(column) + " = " + BigQuerySql.of("s", column))
                .collect(joining(", ")),
            StagingTables.DELETED,
            names(),
            BigQuerySql.of("s", schema.columns()));
  }

  private String sourceIs(String source) {
    return inTable(Column.SOURCE_TABLE) + " = " + BigQuerySql.literal(source);
  }

  private String inTable(Column column) {
    return "t." + migration.name(column);
  }

  private String names() {
    return schema.columns().stream().map(migration::name).collect(joining(", "));
  }
}
