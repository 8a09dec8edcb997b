package io.tidemark.transforms.parquet;

import io.tidemark.transforms.batch.BytesVector;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.TableSchema;
import java.math.BigInteger;
import org.apache.parquet.schema.ColumnOrder;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.parquet.schema.Type;
import org.apache.parquet.schema.Types;

/** Maps column types to the Parquet types that DuckDB writes too, so rewritten files match. */
public final class ParquetTypes {
  private static final int INT_PRECISION = 9;

  /**
   * Iceberg reserves the ids from here on. They mark the columns of a position delete, which it
   * requires.
   */
  private static final int FIRST_RESERVED_ID = Integer.MAX_VALUE - 199;

  private ParquetTypes() {}

  static MessageType of(TableSchema schema) {
    return new MessageType(
        "tidemark", schema.columns().stream().map(column -> field(column, schema)).toList());
  }

  private static Type field(Column column, TableSchema schema) {
    boolean hasIds = !schema.fieldIds().isEmpty();
    ColumnType type = column.type();
    int decimalBytes = hasIds ? fewestBytes(type) : BytesVector.DECIMAL_BYTES;
    Type.Repetition repetition =
        hasIds && schema.fieldId(column) >= FIRST_RESERVED_ID
            ? Type.Repetition.REQUIRED
            : Type.Repetition.OPTIONAL;
    Type value = primitive(type, type.list() ? "element" : column.name(), repetition, decimalBytes);
    if (!hasIds) {
      return type.list() ? Types.optionalList().element(value).named(column.name()) : value;
    }
    int id = schema.fieldId(column);
    return type.list()
        ? Types.optionalList().element(value.withId(id + 1)).id(id).named(column.name())
        : value.withId(id);
  }

  /**
   * Iceberg, whose files are those with field ids, wants a wide decimal in as few bytes as its
   * precision allows.
   */
  private static int fewestBytes(ColumnType type) {
    return BigInteger.TEN.pow(type.precision()).bitLength() / Byte.SIZE + 1;
  }

  /** Whether a decimal is stored in fewer bytes than DuckDB would write. */
  public static boolean hasShortDecimals(TableSchema schema) {
    return of(schema).getColumns().stream()
        .mapToInt(column -> column.getPrimitiveType().getTypeLength())
        .anyMatch(bytes -> bytes > 0 && bytes < BytesVector.DECIMAL_BYTES);
  }

  private static Type primitive(
      ColumnType type, String name, Type.Repetition repetition, int decimalBytes) {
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
    int length = physical == PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY ? decimalBytes : 0;
    // Readers that predate the newer order for floats would ignore their statistics.
    return Types.primitive(physical, repetition)
        .length(length)
        .as(logical)
        .columnOrder(ColumnOrder.typeDefined())
        .named(name);
  }
}
