package io.tidemark.transforms.engine;

import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.Drift;
import io.tidemark.transforms.schema.TableSchema;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * The rows of some files of one source, seen through the schema that they are to have.
 *
 * @param locations where each file lies now
 * @param written the schema of the files
 */
public record FileRows(
    List<DataFile> files, List<String> locations, TableSchema written, Drift drift)
    implements Serializable {

  /** Returns the rows of files that already have the schema. */
  public static FileRows of(
      List<DataFile> files, Function<DataFile, String> locate, TableSchema schema) {
    return new FileRows(files, files.stream().map(locate).toList(), schema, Drift.none(schema));
  }

  /** Returns the rows of those files that pass a test. */
  public FileRows only(Predicate<DataFile> test) {
    List<Integer> kept =
        IntStream.range(0, files.size()).filter(i -> test.test(files.get(i))).boxed().toList();
    return new FileRows(
        kept.stream().map(files::get).toList(),
        kept.stream().map(locations::get).toList(),
        written,
        drift);
  }

  public long rows() {
    return files.stream().mapToLong(DataFile::rows).sum();
  }

  TableSchema schema() {
    return drift.schema();
  }

  /** Returns what {@link #sql} calls a column. Users' names stay out of queries. */
  String name(Column column) {
    return "c" + schema().columns().indexOf(column);
  }

  /**
   * Returns a relation with the schema's columns, and each row's {@code file} and {@code position}.
   */
  String sql() {
    List<String> writtenNames = written.columns().stream().map(Column::name).toList();
    List<String> values = new ArrayList<>();
    for (Column column : schema().columns()) {
      int index = writtenNames.indexOf(drift.storedAs().getOrDefault(column.name(), ""));
      String value =
          index >= 0
              ? DuckSql.cast("w" + index, written.columns().get(index).type(), column.type())
              : column.equals(Column.SOURCE_TABLE)
                  ? DuckSql.literal(files.get(0).source())
                  : "NULL::" + DuckSql.type(column.type());
      values.add(value + " AS c" + values.size());
    }
    return "(SELECT %s, file_index::INTEGER AS file, file_row_number AS position FROM %s written(%s))"
        .formatted(
            String.join(", ", values),
            DuckSql.readParquet(locations),
            IntStream.range(0, writtenNames.size()).mapToObj(i -> "w" + i).collect(joining(", ")));
  }

  /** Returns the files' names as a list that {@code file + 1} indexes. */
  String names() {
    return DuckSql.list(files.stream().map(DataFile::name).toList());
  }
}
