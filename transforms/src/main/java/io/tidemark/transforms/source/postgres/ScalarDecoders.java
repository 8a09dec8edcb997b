package io.tidemark.transforms.source.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Utf8;
import io.tidemark.transforms.batch.BytesVector;
import io.tidemark.transforms.batch.ColumnVector;
import io.tidemark.transforms.batch.LongVector;
import io.tidemark.transforms.schema.EpochTime;

/** The simple {@link Decoder}s. Each has its own loop, so that the JIT compiler can inline it. */
@SuppressWarnings("UnusedVariable") // They all have the signature of Decoder.fill.
final class ScalarDecoders {
  /** PostgreSQL counts from 2000-01-01. */
  private static final long EPOCH_DAYS = 10_957;

  private static final long EPOCH_MICROS = EPOCH_DAYS * EpochTime.MICROS_PER_DAY;
  private static final int UUID_BYTES = 16;
  private static final int UUID_CHARACTERS = 36;
  private static final byte[] HEX = "0123456789abcdef".getBytes(UTF_8);

  private ScalarDecoders() {}

  static void oneByte(
      WireColumn fields, ColumnVector vector, Decoder.InvalidValueListener listener) {
    long[] values = ((LongVector) vector).values;
    for (int i = 0; i < fields.size; i++) {
      values[i] = vector.nulls[i] ? 0 : fields.data[fields.starts[i]];
    }
  }

  static void twoBytes(
      WireColumn fields, ColumnVector vector, Decoder.InvalidValueListener listener) {
    long[] values = ((LongVector) vector).values;
    for (int i = 0; i < fields.size; i++) {
      values[i] = vector.nulls[i] ? 0 : WireColumn.readShort(fields.data, fields.starts[i]);
    }
  }

  static void fourBytes(
      WireColumn fields, ColumnVector vector, Decoder.InvalidValueListener listener) {
    long[] values = ((LongVector) vector).values;
    for (int i = 0; i < fields.size; i++) {
      values[i] = vector.nulls[i] ? 0 : WireColumn.readInt(fields.data, fields.starts[i]);
    }
  }

  static void eightBytes(
      WireColumn fields, ColumnVector vector, Decoder.InvalidValueListener listener) {
    long[] values = ((LongVector) vector).values;
    for (int i = 0; i < fields.size; i++) {
      values[i] = vector.nulls[i] ? 0 : WireColumn.readLong(fields.data, fields.starts[i]);
    }
  }

  static void dates(WireColumn fields, ColumnVector vector, Decoder.InvalidValueListener listener) {
    fourBytes(fields, vector, listener);
    long[] values = ((LongVector) vector).values;
    for (int i = 0; i < fields.size; i++) {
      if (values[i] == Integer.MAX_VALUE || values[i] == Integer.MIN_VALUE) {
        values[i] = values[i] > 0 ? EpochTime.LAST_DAY : EpochTime.FIRST_DAY;
        listener.infinity();
      } else {
        values[i] += EPOCH_DAYS;
      }
    }
  }

  static void timestamps(
      WireColumn fields, ColumnVector vector, Decoder.InvalidValueListener listener) {
    eightBytes(fields, vector, listener);
    long[] values = ((LongVector) vector).values;
    for (int i = 0; i < fields.size; i++) {
      if (values[i] == Long.MAX_VALUE || values[i] == Long.MIN_VALUE) {
        values[i] = values[i] > 0 ? EpochTime.LAST_MICRO : EpochTime.FIRST_MICRO;
        listener.infinity();
      } else if (values[i] >= Long.MAX_VALUE - EPOCH_MICROS) {
        vector.nulls[i] = true;
        listener.invalid(i, "a time after the year 294247");
      } else {
        values[i] += EPOCH_MICROS;
      }
    }
  }

  static void uuids(WireColumn fields, ColumnVector vector, Decoder.InvalidValueListener listener) {
    BytesVector texts = (BytesVector) vector;
    texts.allocate(UUID_CHARACTERS);
    for (int i = 0; i < fields.size; i++) {
      if (!vector.nulls[i]) {
        writeUuid(fields.data, fields.starts[i], texts.data, texts.starts[i]);
      }
    }
  }

  private static void writeUuid(byte[] bytes, int from, byte[] text, int to) {
    int position = to;
    for (int i = 0; i < UUID_BYTES; i++) {
      if (i == 4 || i == 6 || i == 8 || i == 10) {
        text[position++] = '-';
      }
      text[position++] = HEX[(bytes[from + i] >> 4) & 0xF];
      text[position++] = HEX[bytes[from + i] & 0xF];
    }
  }

  /** Points at the values in the input buffer, past the version byte if they have one. */
  static void slices(WireColumn fields, ColumnVector vector, int skipped) {
    BytesVector slices = (BytesVector) vector;
    slices.data = fields.data;
    for (int i = 0; i < fields.size; i++) {
      slices.starts[i] = fields.starts[i] + skipped;
      slices.lengths[i] = fields.lengths[i] - skipped;
    }
  }

  static void dropMalformedText(BytesVector texts, Decoder.InvalidValueListener listener) {
    for (int i = 0; i < texts.size; i++) {
      if (!texts.nulls[i] && !Utf8.isWellFormed(texts.data, texts.starts[i], texts.lengths[i])) {
        texts.nulls[i] = true;
        listener.invalid(i, "bytes that are not UTF-8");
      }
    }
  }
}
