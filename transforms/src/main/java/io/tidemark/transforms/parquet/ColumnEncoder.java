package io.tidemark.transforms.parquet;

import io.tidemark.transforms.batch.ColumnVector;
import io.tidemark.transforms.batch.ListVector;
import java.io.IOException;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.page.PageWriter;
import org.apache.parquet.column.statistics.Statistics;

/** Turns the vectors of one column into pages: levels for NULLs and lists, then values. */
final class ColumnEncoder {
  private static final int PAGE_VALUES = 20_000;

  // Definition levels of a list.
  private static final int NULL_LIST = 0;
  private static final int EMPTY_LIST = 1;
  private static final int NULL_ELEMENT = 2;
  private static final int ELEMENT = 3;

  final ColumnDescriptor descriptor;
  private final ValueEncoder values;
  private final SmallInts repetitions = new SmallInts();
  private final SmallInts definitions = new SmallInts();
  private final Presence presence = new Presence();
  private int rows;
  private int nulls;

  ColumnEncoder(ColumnDescriptor descriptor) {
    this.descriptor = descriptor;
    this.values =
        switch (descriptor.getPrimitiveType().getPrimitiveTypeName()) {
          case BOOLEAN -> new BooleanEncoder();
          case BINARY -> new BytesEncoder(0);
          case FIXED_LEN_BYTE_ARRAY ->
              new BytesEncoder(descriptor.getPrimitiveType().getTypeLength());
          default -> new NumberEncoder(descriptor.getPrimitiveType().getPrimitiveTypeName());
        };
  }

  void append(ColumnVector vector, int count) {
    rows += count;
    if (vector instanceof ListVector lists) {
      appendListLevels(lists, count);
      values.append(lists.elements, lists.start(count));
    } else {
      if (descriptor.getMaxDefinitionLevel() > 0) {
        nulls += presence.append(vector.nulls, count);
      }
      values.append(vector, count);
    }
  }

  private void appendListLevels(ListVector lists, int count) {
    repetitions.reserve(count + lists.start(count));
    definitions.reserve(count + lists.start(count));
    for (int row = 0; row < count; row++) {
      int start = lists.start(row);
      if (start == lists.ends[row]) {
        addLevels(0, lists.nulls[row] ? NULL_LIST : EMPTY_LIST);
      }
      for (int element = start; element < lists.ends[row]; element++) {
        addLevels(element == start ? 0 : 1, lists.elements.nulls[element] ? NULL_ELEMENT : ELEMENT);
      }
    }
  }

  private void addLevels(int repetition, int definition) {
    repetitions.add(repetition);
    definitions.add(definition);
    nulls += definition == ELEMENT ? 0 : 1;
  }

  private int levels() {
    return Math.max(rows, definitions.size);
  }

  int bufferedBytes() {
    return values.bufferedBytes();
  }

  boolean isPageFull() {
    return levels() >= PAGE_VALUES || values.isPageFull();
  }

  /** Hands the appended values to parquet-java as one page. The buffer is scratch space. */
  void finishPage(PageWriter writer, PageBuffer page) throws IOException {
    if (rows == 0) {
      return;
    }
    page.size = 0;
    if (descriptor.getMaxRepetitionLevel() > 0) {
      repetitions.writeLevels(descriptor.getMaxRepetitionLevel(), page);
      definitions.writeLevels(descriptor.getMaxDefinitionLevel(), page);
    } else if (descriptor.getMaxDefinitionLevel() > 0) {
      presence.drainTo(page);
    }
    Statistics<?> statistics = Statistics.createStats(descriptor.getPrimitiveType());
    statistics.incrementNumNulls(nulls);
    if (!values.noteExtremes(statistics)) {
      // A page with empty statistics makes parquet-java drop the statistics of the whole chunk.
      statistics = Statistics.getBuilderForReading(descriptor.getPrimitiveType()).build();
    }
    Encoding encoding = values.finishPage(page);
    writer.writePage(
        BytesInput.from(page.bytes, 0, page.size),
        levels(),
        rows,
        statistics,
        Encoding.RLE,
        Encoding.RLE,
        encoding);
    repetitions.size = 0;
    definitions.size = 0;
    rows = 0;
    nulls = 0;
  }

  void finishRowGroup(PageWriter writer, PageBuffer page) throws IOException {
    finishPage(writer, page);
    DictionaryPage dictionary = values.finishRowGroup();
    if (dictionary != null) {
      writer.writeDictionaryPage(dictionary);
    }
  }
}
