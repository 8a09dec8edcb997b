package io.tidemark.transforms.sink.bigquery;

import static java.util.Objects.requireNonNullElse;

import com.google.api.services.bigquery.model.Table;
import com.google.api.services.bigquery.model.TimePartitioning;
import io.tidemark.options.BadOptionException;
import io.tidemark.options.BigQuerySettings;
import io.tidemark.options.NamePattern;
import io.tidemark.options.WriteMode;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.sink.bigquery.client.BigQuerySchema;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How a table is partitioned, clustered and keyed. Columns have the names that they are to have.
 *
 * @param partitionColumn null for ingestion time, or if the unit is null too, for no partitions
 */
record Layout(
    @Nullable Column partitionColumn,
    BigQuerySettings.@Nullable Unit unit,
    List<String> clustering,
    List<String> primaryKey) {
  static final int MAX_PARTITIONS_PER_JOB = 4000;
  private static final int MAX_CLUSTERING = 4;
  private static final int MAX_PRIMARY_KEY = 16;
  private static final int MAX_COLUMNS = 10_000;

  /**
   * Applies the options to a target, and fails if it exists and cannot follow them.
   *
   * @param storedSources the labels of the sources whose rows it holds
   * @param earlier the clustering of the last commit, in case a failed one has taken it off the
   *     table
   */
  static Layout of(
      BigQuerySettings settings,
      List<TableSpec> specs,
      Drift drift,
      @Nullable Table existing,
      List<String> earlier,
      Set<String> storedSources) {
    TableSchema schema = drift.schema();
    if (schema.columns().size() > MAX_COLUMNS) {
      throw new TidemarkException(
          "It has more than the %s columns that a BigQuery table may have.".formatted(MAX_COLUMNS));
    }
    TableSpec first = specs.get(0);
    List<Column> key = new ArrayList<>(schema.forSources(first.storedKey()));
    if (!key.isEmpty() && schema.namesSources()) {
      key.add(Column.SOURCE_TABLE);
    }
    // BigQuery trusts a declared key when it plans a query, so it is declared only where it is
    // certain.
    boolean unique =
        specs.stream().map(spec -> spec.table().label()).toList().containsAll(storedSources)
            && specs.stream()
                .allMatch(
                    spec ->
                        spec.mode() != WriteMode.APPEND
                            && spec.keyEnforced()
                            && spec.storedKey().equals(first.storedKey()));
    List<String> primaryKey =
        (unique && key.size() <= MAX_PRIMARY_KEY && key.stream().allMatch(Layout::canCluster))
            ? names(key)
            : List.of();

    List<String> clustering = names(requestedClustering(settings, specs, schema));
    if (clustering.isEmpty() && existing == null && first.merges()) {
      clustering = names(key.stream().takeWhile(Layout::canCluster).limit(MAX_CLUSTERING).toList());
    } else if (clustering.isEmpty() && existing != null) {
      clustering =
          names(
              (existing.getClustering() == null ? earlier : existing.getClustering().getFields())
                  .stream()
                      .map(name -> continued(name, drift))
                      .filter(column -> column != null && canCluster(column))
                      .toList());
    }

    Layout layout = new Layout(null, null, clustering, primaryKey);
    Layout requested = layout.withRequestedPartitions(settings, specs, schema);
    return existing == null ? requested : layout.withPartitionsOf(existing, drift, requested);
  }

  private static List<Column> requestedClustering(
      BigQuerySettings settings, List<TableSpec> specs, TableSchema schema) {
    List<Column> columns =
        settings.clusterBy().stream()
            .flatMap(name -> matches(name, specs, schema).stream())
            .distinct()
            .toList();
    if (columns.size() > MAX_CLUSTERING || !columns.stream().allMatch(Layout::canCluster)) {
      throw new BadOptionException(
          "--clusterBy gives %s (%s). BigQuery clusters by at most four columns, and by no float, bytes, time or array."
              .formatted(specs.get(0).target(), String.join(", ", names(columns))));
    }
    return columns;
  }

  private Layout withRequestedPartitions(
      BigQuerySettings settings, List<TableSpec> specs, TableSchema schema) {
    // A candidate that names this table outranks one for all tables.
    for (BigQuerySettings.PartitionBy candidate :
        settings.partitionBy().stream()
            .sorted(
                Comparator.comparing(each -> each.column() == null || !each.column().isQualified()))
            .toList()) {
      if (candidate.column() == null) {
        return new Layout(null, candidate.unit(), clustering, primaryKey);
      }
      for (Column column : matches(candidate.column(), specs, schema)) {
        if (!column.type().isTemporal()
            || column.type().list()
            || (column.type().kind() == ColumnType.Kind.DATE
                && candidate.unit() == BigQuerySettings.Unit.HOUR)) {
          throw new BadOptionException(
              "--partitionBy: %s.%s is %s. Choose a timestamp, or a date with day, month or year."
                  .formatted(specs.get(0).target(), column.name(), column.type()));
        }
        return new Layout(column, candidate.unit(), clustering, primaryKey);
      }
    }
    return this;
  }

  private Layout withPartitionsOf(Table existing, Drift drift, Layout requested) {
    TimePartitioning partitions = existing.getTimePartitioning();
    String field = partitions == null ? null : partitions.getField();
    Column column = field == null ? null : continued(field, drift);
    String wayOut = " Write to a new table with --targetNames.";
    if (column != null
        && !(column.name().equalsIgnoreCase(field)
            && BigQuerySchema.holds(BigQuerySchema.byName(existing).get(field), column.type()))) {
      throw new TidemarkException(
          "Its partitioning column %s has a new name or type, which BigQuery cannot follow.%s"
              .formatted(field, wayOut));
    }
    Layout actual =
        new Layout(
            column,
            partitions == null ? null : BigQuerySettings.Unit.valueOf(partitions.getType()),
            clustering,
            primaryKey);
    if (requested.unit != null
        && !(requested.equals(actual) && (field == null) == (requested.partitionColumn == null))) {
      throw new TidemarkException(
          "Its table exists and is %s, which BigQuery cannot change to what --partitionBy says.%s"
              .formatted(
                  partitions == null
                      ? "not partitioned by time"
                      : "partitioned by "
                          + requireNonNullElse(field, "ingestion time")
                          + " and "
                          + partitions.getType().toLowerCase(Locale.ROOT),
                  wayOut));
    }
    return actual;
  }

  /** Returns the column that continues one of the table's, or null if it is dropped. */
  private static @Nullable Column continued(String name, Drift drift) {
    return drift.schema().columns().stream()
        .filter(
            column ->
                drift.storedAs().getOrDefault(column.name(), column.name()).equalsIgnoreCase(name))
        .min(Comparator.comparing(column -> !drift.storedAs().containsKey(column.name())))
        .orElse(null);
  }

  /** Returns the columns that a name means, in the source's spelling or in BigQuery's. */
  static List<Column> matches(NamePattern name, List<TableSpec> specs, TableSchema schema) {
    return specs.stream()
        .flatMap(
            spec ->
                Stream.<Function<Column, String>>of(
                        column -> requireNonNullElse(column.source(), column.name()), Column::name)
                    .map(
                        spelling ->
                            name.select(
                                schema.columns(),
                                column ->
                                    List.of(
                                        spec.table().schema(),
                                        spec.table().name(),
                                        spelling.apply(column)))))
        .filter(found -> !found.isEmpty())
        .findFirst()
        .orElse(List.of());
  }

  private static boolean canCluster(Column column) {
    ColumnType type = column.type();
    return !type.list()
        && !type.isFloat()
        && type.kind() != ColumnType.Kind.BYTES
        && type.kind() != ColumnType.Kind.TIME;
  }

  private static List<String> names(List<Column> columns) {
    return columns.stream().map(Column::name).toList();
  }

  @Nullable TimePartitioning timePartitioning() {
    return unit == null
        ? null
        : new TimePartitioning()
            .setType(unit.name())
            .setField(partitionColumn == null ? null : partitionColumn.name());
  }

  /** Fails if one statement could not write the rows. */
  void requireWithinQuota(SqlEngine engine, FileRows rows) {
    if (partitionColumn != null && unit != null && rows.rows() > MAX_PARTITIONS_PER_JOB) {
      long partitions = Partitions.count(engine, rows, partitionColumn, unit);
      if (partitions > MAX_PARTITIONS_PER_JOB) {
        throw new TidemarkException(
            "Its rows fall into %s partitions of %s by %s, and BigQuery lets one job write at most %s. Nothing was loaded. Choose a larger unit in --partitionBy."
                .formatted(
                    partitions,
                    partitionColumn.name(),
                    unit.name().toLowerCase(Locale.ROOT),
                    MAX_PARTITIONS_PER_JOB));
      }
    }
  }
}
