package io.tidemark.transforms.source.postgres;

import io.tidemark.transforms.batch.BytesVector;
import io.tidemark.transforms.batch.ColumnVector;
import io.tidemark.transforms.schema.ColumnType;

/** Turns a column's binary values into a vector, a batch at a time and without creating objects. */
interface Decoder {
  /** Is told of values that cannot be stored as they are. */
  interface InvalidValueListener {
    void infinity();

    /** Asks whether a number with too many decimal places is to be rounded, and counts it if so. */
    boolean rounds();

    /** Reports an invalid value, which the decoder has replaced with NULL. */
    void invalid(int position, String reason);
  }

  /** Fills in the values. The vector's size and NULLs are already set. */
  void fill(WireColumn fields, ColumnVector vector, InvalidValueListener listener);

  default void decode(WireColumn fields, ColumnVector vector, InvalidValueListener listener) {
    vector.resize(fields.size);
    boolean[] nulls = vector.nulls;
    int[] lengths = fields.lengths;
    for (int i = 0; i < fields.size; i++) {
      nulls[i] = lengths[i] < 0;
    }
    fill(fields, vector, listener);
  }

  /**
   * Returns the decoder from a {@link Wire#type} to a type.
   *
   * @param checksText whether text may arrive that is not UTF-8
   */
  static Decoder of(String wireType, ColumnType type, boolean checksText) {
    if (type.list()) {
      return new ArrayDecoder(of(wireType, type.element(), checksText));
    } else if (checksText && type.kind() == ColumnType.Kind.TEXT) {
      Decoder plain = of(wireType, type, false);
      return (fields, vector, listener) -> {
        plain.fill(fields, vector, listener);
        ScalarDecoders.dropMalformedText((BytesVector) vector, listener);
      };
    }
    return switch (wireType) {
      case "bool" -> ScalarDecoders::oneByte;
      case "int2" -> ScalarDecoders::twoBytes;
      case "int4", "float4" -> ScalarDecoders::fourBytes;
      case "int8", "float8", "time" -> ScalarDecoders::eightBytes;
      case "date" -> ScalarDecoders::dates;
      case "timestamp", "timestamptz" -> ScalarDecoders::timestamps;
      case "uuid" -> ScalarDecoders::uuids;
      case "jsonb" -> (fields, vector, listener) -> ScalarDecoders.slices(fields, vector, 1);
      case "numeric" -> new NumericDecoder(type);
      default -> (fields, vector, listener) -> ScalarDecoders.slices(fields, vector, 0);
    };
  }
}
