package io.tidemark.transforms.merge.files;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Column;
import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** How a table's rows are divided into partitions, so that each file holds rows of only one. */
@JsonTypeInfo(use = JsonTypeInfo.Id.CLASS)
public interface Partitioning extends Serializable {
  /** Returns the columns that decide a row's partition. */
  List<Column> columns();

  /**
   * Returns a function from the values of those columns, as an engine scans them, to {@link
   * DataFile#partition}. It is for one thread.
   */
  Function<@Nullable Object[], String> partitioner();

  /** Whether a file's partition is one of this partitioning, and not of an earlier one. */
  boolean covers(DataFile file);

  /**
   * Returns the one partition of some files of a source, or null if their rows must be read to
   * tell.
   */
  default @Nullable String knownFor(FileRows rows) {
    DataFile first = rows.files().get(0);
    if (columns().equals(List.of(Column.SOURCE_TABLE))) {
      return partitioner().apply(new Object[] {first.source()});
    }
    boolean shared =
        covers(first)
            && rows.files().stream()
                .allMatch(file -> Objects.equals(file.partition(), first.partition()));
    return (shared && !rows.drift().relabels(first.source())) ? first.partition() : null;
  }
}
