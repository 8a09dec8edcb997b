package io.tidemark.transforms.source.postgres;

import io.tidemark.options.TableSettings;
import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.batch.ColumnVector;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.Substitutions;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** Gathers the rows of a binary COPY, one per message, and decodes them a column at a time. */
final class CopyDecoder implements Decoder.Surprises {
  private static final int HEADER_BYTES = 19;
  private static final int BATCH_BYTES = 1 << 20;

  private final Substitutions substitutions;
  private final Consumer<ColumnBatch> sink;
  private final Fields column = new Fields();
  private final int[] positions = new int[ColumnBatch.MAX_ROWS];
  private final List<Decoder> decoders;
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
    this.substitutions = new Substitutions(table, onInvalidValue);
    this.sink = sink;
    this.decoders =
        table.fields().stream()
            .map(
                field ->
                    Decoder.of(
                        Wire.of(table.spec().table().column(field.column()), field.type()).type(),
                        field.type(),
                        checksText))
            .toList();
    this.vectors = table.fields().stream().map(field -> ColumnVector.of(field.type())).toList();
  }

  void accept(byte[] message) {
    int start = header;
    header = 0;
    // The header shares the first message; a field count of -1 is the trailer.
    if (start == message.length || Fields.readShort(message, start) < 0) {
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

  RangeReader.Summary finish() {
    if (rows > 0) {
      flush();
    }
    return substitutions.summary();
  }

  private void flush() {
    column.data = buffer;
    column.size = rows;
    for (currentField = 0; currentField < decoders.size(); currentField++) {
      column.next(positions);
      decoders.get(currentField).decode(column, vectors.get(currentField), this);
    }
    sink.accept(substitutions.checked(new ColumnBatch(vectors, rows)));
    rows = 0;
    used = 0;
  }

  @Override
  public void infinity() {
    substitutions.infinity(currentField);
  }

  @Override
  public boolean rounds() {
    boolean rounds = substitutions.mayRound(currentField);
    if (rounds) {
      substitutions.rounded();
    }
    return rounds;
  }

  @Override
  public void invalid(int position, String reason) {
    substitutions.invalid(currentField, position, reason);
  }
}
