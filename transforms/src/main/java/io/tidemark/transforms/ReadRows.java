package io.tidemark.transforms;

import static java.util.Objects.requireNonNullElse;

import io.tidemark.options.ExtractOptions;
import io.tidemark.options.Launch;
import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.beam.BeamSteps;
import io.tidemark.transforms.beam.ReaderMetrics;
import io.tidemark.transforms.factory.RunFactory;
import io.tidemark.transforms.plan.Lanes;
import io.tidemark.transforms.run.plan.TableRead;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.source.Throttle;
import io.tidemark.transforms.source.jdbc.RangeStatement;
import io.tidemark.transforms.source.jdbc.RangeStatement.Parameters;
import io.tidemark.transforms.source.jdbc.ResultSetReader;
import java.io.Serializable;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.apache.beam.sdk.coders.ListCoder;
import org.apache.beam.sdk.coders.RowCoder;
import org.apache.beam.sdk.coders.SerializableCoder;
import org.apache.beam.sdk.io.jdbc.JdbcIO;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.Schema.FieldType;
import org.apache.beam.sdk.schemas.logicaltypes.SqlTypes;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.Flatten;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PBegin;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;
import org.apache.commons.dbcp2.BasicDataSource;
import org.apache.commons.dbcp2.ConnectionFactory;
import org.jspecify.annotations.Nullable;

/**
 * Reads one table or query, in parallel key ranges, as Beam rows with a schema.
 *
 * <pre>{@code
 * PCollection<Row> orders = pipeline.apply(ReadRows.of("--jdbcUrl=jdbc:postgresql://db/shop", "--tables=orders"));
 * }</pre>
 *
 * <p>It takes the options of {@code extract} that say what is read, {@code --lastUpdated} among
 * them, and reads with {@code JdbcIO.readAll}. The table is found and split while the pipeline is
 * built, and the ranges do not share a snapshot.
 */
public final class ReadRows extends PTransform<PBegin, PCollection<Row>> {
  private static final long serialVersionUID = 1L;

  private static final int FETCH_SIZE = 1000;

  private record Lane(List<Parameters> ranges) implements Serializable {}

  private final transient ExtractOptions options;

  private ReadRows(ExtractOptions options) {
    this.options = options;
  }

  public static ReadRows of(ExtractOptions options) {
    return new ReadRows(options);
  }

  public static ReadRows of(String... options) {
    return of(PipelineOptionsFactory.fromArgs(options).as(ExtractOptions.class));
  }

  @Override
  public PCollection<Row> expand(PBegin begin) {
    Launch launch = Launch.insideOf(begin.getPipeline().getOptions());
    TableRead table = TableRead.of(RunFactory.reading(options, launch));
    Schema schema =
        new Schema(
            table.schema().columns().stream()
                .map(column -> Schema.Field.nullable(column.name(), fieldType(column.type())))
                .toList());
    RangeStatement statement = table.reader().statement(table.plan().ranges());
    LoadSettings load = table.run().settings().load();
    List<KV<Integer, Lane>> lanes = new ArrayList<>();
    for (List<Parameters> ranges :
        Lanes.deal(statement.ranges(), load.readers(), Parameters::bytes)) {
      // JdbcIO has no hook after a query, so one more query lets the last range be checked.
      List<Parameters> queries = new ArrayList<>(ranges);
      queries.add(statement.noRows());
      lanes.add(KV.of(lanes.size(), new Lane(queries)));
    }
    // One connection reads a lane, which is what caps the connections.
    return BeamSteps.perKey(
            begin.apply("Lanes", Create.of(lanes).withCoder(BeamSteps.keyed(Lane.class))),
            "Spread lanes",
            "Start lanes",
            SerializableCoder.of(Parameters.class),
            (number, lane) -> lane.get(0).ranges())
        .apply(
            "Read ranges",
            JdbcIO.<Parameters, List<Row>>readAll()
                .withDataSourceProviderFn(none -> dataSource(table.reader()))
                .withQuery(statement.sql())
                .withParameterSetter((range, query) -> setParameters(table.reader(), range, query))
                .withRowMapper(new Mapper(table, schema))
                .withFetchSize(requireNonNullElse(load.fetchSize(), FETCH_SIZE))
                .withDisableAutoCommit(false)
                .withOutputParallelization(false)
                .withCoder(ListCoder.of(RowCoder.of(schema))))
        .apply(Flatten.iterables())
        .setRowSchema(schema);
  }

  private static DataSource dataSource(ResultSetReader reader) {
    BasicDataSource pool =
        new BasicDataSource() {
          @Override
          protected ConnectionFactory createConnectionFactory() {
            return reader::connect;
          }
        };
    // JdbcIO never closes its data source, so no connection may stay in the pool.
    pool.setMaxIdle(0);
    pool.setAutoCommitOnReturn(false);
    return pool;
  }

  private static void setParameters(
      ResultSetReader reader, Parameters range, PreparedStatement query) throws SQLException {
    reader.betweenRanges(query.getConnection());
    for (int i = 0; i < range.values().size(); i++) {
      query.setObject(i + 1, range.values().get(i));
    }
    ReaderMetrics.RANGES.inc(range.values().get(0).equals(1) ? 1 : 0);
  }

  private static FieldType fieldType(ColumnType type) {
    if (type.list()) {
      return FieldType.array(fieldType(type.element()).withNullable(true));
    }
    return switch (type.kind()) {
      case BOOLEAN -> FieldType.BOOLEAN;
      case INT16 -> FieldType.INT16;
      case INT32 -> FieldType.INT32;
      case INT64 -> FieldType.INT64;
      case FLOAT32 -> FieldType.FLOAT;
      case FLOAT64 -> FieldType.DOUBLE;
      case DECIMAL -> FieldType.DECIMAL;
      case TEXT -> FieldType.STRING;
      case BYTES -> FieldType.BYTES;
      case DATE -> FieldType.logicalType(SqlTypes.DATE);
      case TIME -> FieldType.logicalType(SqlTypes.TIME);
      case TIMESTAMP -> FieldType.logicalType(SqlTypes.DATETIME);
      case TIMESTAMPTZ -> FieldType.logicalType(SqlTypes.TIMESTAMP);
    };
  }

  /** Gives a result's row as a Beam row, or none if a transform drops it. */
  private static final class Mapper implements JdbcIO.RowMapper<List<Row>> {
    private static final long serialVersionUID = 1L;

    private final TableRead table;
    private final Schema schema;
    private final ArrayList<Row> rows = new ArrayList<>();
    private transient ResultSetReader.@Nullable RowDecoder decoder;
    private transient @Nullable Throttle throttle;

    Mapper(TableRead table, Schema schema) {
      this.table = table;
      this.schema = schema;
    }

    @Override
    public List<Row> mapRow(ResultSet result) throws SQLException {
      if (decoder == null || throttle == null) {
        decoder = table.decoder(values -> rows.add(Row.withSchema(schema).attachValues(values)));
        throttle = table.run().sourceAccess().throttle(table.plan());
      }
      rows.clear();
      int bytes = decoder.decode(result);
      throttle.took(bytes);
      ReaderMetrics.ROWS.inc();
      ReaderMetrics.BYTES.inc(bytes);
      return List.copyOf(rows);
    }
  }
}
