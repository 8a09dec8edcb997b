package io.tidemark.transforms;

import io.tidemark.options.ExtractOptions;
import io.tidemark.options.Launch;
import io.tidemark.transforms.beam.BeamSteps;
import io.tidemark.transforms.factory.RunFactory;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.run.TableRead;
import io.tidemark.transforms.schema.ColumnType;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.schemas.Schema;
import org.apache.beam.sdk.schemas.logicaltypes.SqlTypes;
import org.apache.beam.sdk.transforms.Create;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PBegin;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.Row;

/**
 * Reads one table or query, in parallel key ranges, as Beam rows with a schema.
 *
 * <pre>{@code
 * PCollection<Row> orders = pipeline.apply(ReadRows.of("--jdbcUrl=jdbc:postgresql://db/shop", "--tables=orders"));
 * }</pre>
 *
 * <p>It takes the options of {@code extract} that say what is read. The table is found and cut
 * while the pipeline is built, and each range sees its own instant.
 */
public final class ReadRows extends PTransform<PBegin, PCollection<Row>> {
  private static final long serialVersionUID = 1L;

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
    TableRead table =
        TableRead.of(
            RunFactory.reading(options, Launch.insideOf(begin.getPipeline().getOptions())));
    Schema schema =
        new Schema(
            table.schema().columns().stream()
                .map(column -> Schema.Field.nullable(column.name(), fieldType(column.type())))
                .toList());
    List<List<Range>> lanes = table.lanes();
    return begin
        .apply(
            "Ranges",
            Create.of(
                    IntStream.range(0, lanes.size())
                        .boxed()
                        .flatMap(lane -> lanes.get(lane).stream().map(range -> KV.of(lane, range)))
                        .toList())
                .withCoder(BeamSteps.keyed(Range.class)))
        // One connection reads a lane, which is what caps them.
        .apply("Group by lane", GroupByKey.create())
        .apply("Read ranges", ParDo.of(new ReadLane(table, schema)))
        .setRowSchema(schema);
  }

  private static Schema.FieldType fieldType(ColumnType type) {
    if (type.list()) {
      return Schema.FieldType.array(fieldType(type.element()).withNullable(true));
    }
    return switch (type.kind()) {
      case BOOLEAN -> Schema.FieldType.BOOLEAN;
      case INT16 -> Schema.FieldType.INT16;
      case INT32 -> Schema.FieldType.INT32;
      case INT64 -> Schema.FieldType.INT64;
      case FLOAT32 -> Schema.FieldType.FLOAT;
      case FLOAT64 -> Schema.FieldType.DOUBLE;
      case DECIMAL -> Schema.FieldType.DECIMAL;
      case TEXT -> Schema.FieldType.STRING;
      case BYTES -> Schema.FieldType.BYTES;
      case DATE -> Schema.FieldType.logicalType(SqlTypes.DATE);
      case TIME -> Schema.FieldType.logicalType(SqlTypes.TIME);
      case TIMESTAMP -> Schema.FieldType.logicalType(SqlTypes.DATETIME);
      case TIMESTAMPTZ -> Schema.FieldType.logicalType(SqlTypes.TIMESTAMP);
    };
  }

  static final class ReadLane extends DoFn<KV<Integer, Iterable<Range>>, Row> {
    private static final long serialVersionUID = 1L;

    private final TableRead table;
    private final Schema schema;

    ReadLane(TableRead table, Schema schema) {
      this.table = table;
      this.schema = schema;
    }

    @ProcessElement
    public void process(ProcessContext context) {
      table.read(
          context.element().getValue(),
          values -> context.output(Row.withSchema(schema).attachValues(values)));
    }
  }
}
