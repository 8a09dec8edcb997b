package io.tidemark.transforms.parquet;

import io.tidemark.transforms.batch.BytesVector;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.TableSchema;
import org.apache.parquet.schema.ColumnOrder;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.parquet.schema.Type;
import org.apache.parquet.schema.Types;

/** Maps column types to the Parquet types that DuckDB writes too, so rewritten files match. */
final class ParquetTypes {
  private static final int INT_PRECISION = 9;

  private ParquetTypes() {}

  static MessageType of(TableSchema schema) {
    return new MessageType("tidemark", schema.columns().stream().map(ParquetTypes::field).toList());
  }

  private static Type field(Column column) {
    return column.type().list()
        ? Types.optionalList().element(primitive(column.type(), "element")).named(column.name())
        : primitive(column.type(), column.name());
  }

  private static Type primitive(ColumnType type, String name) {
    PrimitiveTypeName physical =
        switch (type.kind()) {
          case BOOLEAN -> PrimitiveTypeName.BOOLEAN;
          case INT16, INT32, DATE -> PrimitiveTypeName.INT32;
          case INT64, TIME, TIMESTAMP, TIMESTAMPTZ -> PrimitiveTypeName.INT64;
          case FLOAT32 -> PrimitiveTypeName.FLOAT;
          case FLOAT64 -> PrimitiveTypeName.DOUBLE;
          case TEXT, BYTES -> PrimitiveTypeName.BINARY;
          case DECIMAL ->
              type.isHeldAsBytes()
                  ? PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY
                  : type.precision() <= INT_PRECISION
                      ? PrimitiveTypeName.INT32
                      : PrimitiveTypeName.INT64;
        };
    LogicalTypeAnnotation logical =
        switch (type.kind()) {
          case INT16 -> LogicalTypeAnnotation.intType(Short.SIZE, true);
          case DECIMAL -> LogicalTypeAnnotation.decimalType(type.scale(), type.precision());
          case TEXT -> LogicalTypeAnnotation.stringType();
          case DATE -> LogicalTypeAnnotation.dateType();
          case TIME -> LogicalTypeAnnotation.timeType(false, LogicalTypeAnnotation.TimeUnit.MICROS);
          case TIMESTAMP, TIMESTAMPTZ ->
              LogicalTypeAnnotation.timestampType(
                  type.kind() == ColumnType.Kind.TIMESTAMPTZ,
                  LogicalTypeAnnotation.TimeUnit.MICROS);
          default -> null;
        };
    int length = physical == PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY ? BytesVector.DECIMAL_BYTES : 0;
    // Readers that predate the newer order for floats would ignore their statistics.
    return Types.optional(physical)
        .length(length)
        .as(logical)
        .columnOrder(ColumnOrder.typeDefined())
        .named(name);
  }
}
