package io.tidemark.transforms.parquet;

import com.google.common.io.ByteStreams;
import com.google.common.io.CountingOutputStream;
import io.tidemark.transforms.store.Store;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.RowGroup;

/**
 * Some row groups of a Parquet file, which can be copied into another file without decoding them.
 */
public final class RowGroups {
  /** The rows of a group, by their positions in the file: from the first, and before the end. */
  public record Span(long first, long end) {}

  private final Store store;
  private final String path;
  private final FileMetaData metadata;
  private final List<RowGroup> groups;

  private RowGroups(Store store, String path, FileMetaData metadata, List<RowGroup> groups) {
    this.store = store;
    this.path = path;
    this.metadata = metadata;
    this.groups = groups;
  }

  /** Returns all groups of a file of the given size. */
  public static RowGroups of(Store store, String path, long size) {
    try {
      FileMetaData metadata = Footers.read(store, path, size);
      return new RowGroups(store, path, metadata, metadata.getRow_groups());
    } catch (IOException e) {
      throw store.failure(path, e);
    }
  }

  public List<Span> spans() {
    List<Span> spans = new ArrayList<>();
    long first = 0;
    for (RowGroup group : groups) {
      spans.add(new Span(first, first + group.getNum_rows()));
      first += group.getNum_rows();
    }
    return spans;
  }

  /** Returns the groups whose positions in {@link #spans} pass a test. */
  public RowGroups only(IntPredicate test) {
    return new RowGroups(
        store,
        path,
        metadata,
        IntStream.range(0, groups.size()).filter(test).mapToObj(groups::get).toList());
  }

  /** Whether the columns are stored in the same way in both files, whatever wrote each. */
  public boolean fitsWith(RowGroups other) {
    return layout().equals(other.layout());
  }

  private List<String> layout() {
    return metadata.getSchema().stream()
        .skip(1)
        .map(
            field ->
                List.of(
                        field.getName(),
                        field.getNum_children(),
                        field.getType_length(),
                        field.getRepetition_type())
                    + " "
                    + field.getType())
        .toList();
  }

  /** Writes these groups and then those of another file as one new file, and returns its size. */
  public long writeWith(RowGroups more, Store to, String toPath) {
    FileMetaData joined =
        new FileMetaData(metadata).setRow_groups(new ArrayList<>()).setNum_rows(0);
    try (CountingOutputStream out = new CountingOutputStream(to.create(toPath))) {
      out.write(Footers.magic());
      for (RowGroups part : List.of(this, more)) {
        for (RowGroup group : part.groups) {
          joined.addToRow_groups(part.copy(group, out));
          joined.setNum_rows(joined.getNum_rows() + group.getNum_rows());
        }
      }
      out.write(Footers.serialize(joined));
      return out.getCount();
    } catch (IOException e) {
      throw to.failure(toPath, e);
    }
  }

  private RowGroup copy(RowGroup group, CountingOutputStream out) throws IOException {
    List<ColumnMetaData> columns =
        group.getColumns().stream().map(ColumnChunk::getMeta_data).toList();
    long start = columns.stream().mapToLong(RowGroups::startOf).min().orElseThrow();
    long end =
        columns.stream()
            .mapToLong(column -> startOf(column) + column.getTotal_compressed_size())
            .max()
            .orElseThrow();
    RowGroup moved = new RowGroup(group);
    shift(moved, out.getCount() - start);
    try (InputStream in = store.open(path, start)) {
      if (ByteStreams.limit(in, end - start).transferTo(out) != end - start) {
        throw store.failure(path, new EOFException("it is shorter than its footer says"));
      }
    }
    return moved;
  }

  private static long startOf(ColumnMetaData column) {
    return column.getDictionary_page_offset() > 0
        ? column.getDictionary_page_offset()
        : column.getData_page_offset();
  }

  /**
   * Describes a group at its new place. Its page indexes and filters are dropped, because they lie
   * outside it or hold offsets of their own.
   */
  static void shift(RowGroup group, long distance) {
    group.unsetOrdinal();
    group.setFile_offset(group.getFile_offset() + distance);
    for (ColumnChunk chunk : group.getColumns()) {
      ColumnMetaData column = chunk.getMeta_data();
      column.setData_page_offset(column.getData_page_offset() + distance);
      if (column.getDictionary_page_offset() > 0) {
        column.setDictionary_page_offset(column.getDictionary_page_offset() + distance);
      }
      column.unsetBloom_filter_offset();
      column.unsetBloom_filter_length();
      chunk.unsetColumn_index_offset();
      chunk.unsetColumn_index_length();
      chunk.unsetOffset_index_offset();
      chunk.unsetOffset_index_length();
    }
  }
}
