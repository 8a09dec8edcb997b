package io.tidemark.transforms.source.postgres;

import io.tidemark.transforms.batch.ColumnVector;
import io.tidemark.transforms.batch.ListVector;
import org.jspecify.annotations.Nullable;

/**
 * Turns one-dimensional arrays into lists. On the wire an array is its dimension count, a flag and
 * its element type, then a length and lower bound per dimension, then its elements as fields.
 */
final class ArrayDecoder implements Decoder {
  private static final int HEADER_BYTES = 12;

  private final Decoder elementDecoder;
  private final WireColumn elements = new WireColumn();

  ArrayDecoder(Decoder elementDecoder) {
    this.elementDecoder = elementDecoder;
  }

  @Override
  public void fill(WireColumn fields, ColumnVector vector, InvalidValueListener listener) {
    ListVector lists = (ListVector) vector;
    elements.data = fields.data;
    elements.size = 0;
    for (int row = 0; row < fields.size; row++) {
      String problem = lists.nulls[row] ? null : addElements(fields.data, fields.starts[row]);
      if (problem != null) {
        lists.nulls[row] = true;
        listener.invalid(row, problem);
      }
      lists.ends[row] = elements.size;
    }
    elementDecoder.decode(
        elements,
        lists.elements,
        new InvalidValueListener() {
          private int row;

          @Override
          public void infinity() {
            listener.infinity();
          }

          @Override
          public boolean rounds() {
            return listener.rounds();
          }

          @Override
          public void invalid(int element, String reason) {
            while (lists.ends[row] <= element) {
              row++;
            }
            listener.invalid(row, reason);
          }
        });
  }

  /** Adds an array's elements and returns null, or returns why the array cannot be a list. */
  private @Nullable String addElements(byte[] data, int start) {
    int dimensions = WireColumn.readInt(data, start);
    if (dimensions != 1) {
      return dimensions == 0 ? null : "an array of " + dimensions + " dimensions";
    }
    if (WireColumn.readInt(data, start + HEADER_BYTES + Integer.BYTES) != 1) {
      return "an array whose subscripts do not start at 1";
    }
    int count = WireColumn.readInt(data, start + HEADER_BYTES);
    int position = start + HEADER_BYTES + 2 * Integer.BYTES;
    for (int i = 0; i < count; i++) {
      // Room is made for one element at a time, so that a corrupt count cannot exhaust the heap.
      elements.reserveOne();
      position = elements.note(elements.size++, position);
    }
    return null;
  }
}
