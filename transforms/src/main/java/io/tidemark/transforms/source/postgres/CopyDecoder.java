package io.tidemark.transforms.source.postgres;

import io.tidemark.options.TableSettings;
import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.batch.ColumnVector;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.source.InvalidValuePolicy;
import io.tidemark.transforms.source.RangeReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** Gathers the rows of a binary COPY, one per message, and decodes them a column at a time. */
final class CopyDecoder implements Decoder.InvalidValueListener {
  private static final int HEADER_BYTES = 19;
  private static final int BATCH_BYTES = 1 << 20;

  private final InvalidValuePolicy invalidValues;
  private final Consumer<ColumnBatch> sink;
  private final WireColumn column = new WireColumn();
  private final int[] positions = new int[ColumnBatch.MAX_ROWS];
  private final List<Decoder> decoders = new ArrayList<>();
  private final List<ColumnVector> vectors;

  private byte[] buffer = new byte[1 << 14];
  private int used;
  private int rows;
  private int header = HEADER_BYTES;
  private int currentField;

  CopyDecoder(
      TablePlan table,
      TableSettings.OnInvalidValue onInvalidValue,
      boolean checksText,
      Consumer<ColumnBatch> sink) {
    this.invalidValues = new InvalidValuePolicy(table, onInvalidValue);
    this.sink = sink;
    for (TablePlan.Field field : table.fields()) {
      Wire wire = Wire.of(table.spec().table().column(field.column()), field.type());
      decoders.add(Decoder.of(wire.type(), field.type(), checksText));
    }
    this.vectors = table.fields().stream().map(field -> ColumnVector.of(field.type())).toList();
  }

  void accept(byte[] message) {
    int start = header;
    header = 0;
    // The header shares the first message; a field count of -1 is the trailer.
    if (start == message.length || WireColumn.readShort(message, start) < 0) {
      return;
    }
    if (used + message.length > buffer.length) {
      buffer = Arrays.copyOf(buffer, Math.max(used + message.length, 2 * used));
    }
    System.arraycopy(message, 0, buffer, used, message.length);
    positions[rows] = used + start + Short.BYTES;
    used += message.length;
    if (++rows == ColumnBatch.MAX_ROWS || used >= BATCH_BYTES) {
      flush();
    }
  }

  /**
   * Decodes the binary form of a record at once, and returns its size. It differs from a row of
   * COPY in a longer count and a type id before each field.
   */
  int decodeRecord(byte[] record) {
    ByteBuffer in = ByteBuffer.wrap(record);
    ByteBuffer row = ByteBuffer.allocate(record.length).putShort((short) in.getInt());
    while (in.hasRemaining()) {
      int start = in.position() + Integer.BYTES;
      int size = Integer.BYTES + Math.max(0, in.getInt(start));
      row.put(record, start, size);
      in.position(start + size);
    }
    header = 0;
    accept(row.array());
    finish();
    return record.length;
  }

  RangeReader.Summary finish() {
    if (rows > 0) {
      flush();
    }
    return invalidValues.summary();
  }

  private void flush() {
    column.data = buffer;
    column.size = rows;
    for (currentField = 0; currentField < decoders.size(); currentField++) {
      column.next(positions);
      decoders.get(currentField).decode(column, vectors.get(currentField), this);
    }
    sink.accept(invalidValues.checked(new ColumnBatch(vectors, rows)));
    rows = 0;
    used = 0;
  }

  @Override
  public void infinity() {
    invalidValues.infinity(currentField);
  }

  @Override
  public boolean rounds() {
    boolean rounds = invalidValues.mayRound(currentField);
    if (rounds) {
      invalidValues.rounded();
    }
    return rounds;
  }

  @Override
  public void invalid(int position, String reason) {
    invalidValues.invalid(currentField, position, reason);
  }
}
