package io.tidemark.transforms.pushdown;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tidemark.options.model.Join;
import io.tidemark.transforms.engine.DuckDb;
import io.tidemark.transforms.engine.DuckSql;
import io.tidemark.transforms.engine.FileQueries;
import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.engine.TableQueries;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.ColumnType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Embedded DuckDB. Files are read in place, and results are tables that spill to disk. */
public final class DuckDbEngine implements PushdownEngine {
  /** DuckDB's dictionary encoding would turn -0 into 0. */
  static final String EXACT_PARQUET = "FORMAT parquet, DICTIONARY_SIZE_LIMIT 0";

  /** A view or a table, and the files that have the same rows, if any do. */
  private record Held(String kind, List<Column> columns, MemoryTable.@Nullable Files files) {}

  private final Map<String, Held> tables = new HashMap<>();
  private @Nullable Context context;
  private @Nullable SqlEngine duck;

  @Override
  public void open(Context given) {
    context = given;
    duck = new DuckDb(given.stores(), "DuckDB");
  }

  SqlEngine duck() {
    return requireNonNull(duck);
  }

  @Override
  public synchronized void push(String name, MemoryTable table, boolean cached) {
    MemoryTable.Files files = (MemoryTable.Files) table;
    List<String> paths =
        files.locations().stream().map(location -> duck().readable(location, null)).toList();
    String query =
        paths.isEmpty()
            ? select(files.columns(), "NULL::%2$s AS %1$s") + " WHERE false"
            : select(files.columns(), "%1$s") + " FROM " + DuckSql.readParquet(paths);
    create(name, new Held(cached ? "TABLE" : "VIEW", files.columns(), files), query);
  }

  /** Returns a SELECT clause. The format of an item takes a column's name and its type. */
  private static String select(List<Column> columns, String item) {
    return columns.stream()
        .map(column -> item.formatted(DuckSql.quote(column.name()), DuckSql.type(column.type())))
        .collect(joining(", ", "SELECT ", ""));
  }

  private void create(String name, Held held, String query) {

    // The query may read the table that it replaces.
    duck().execute("CREATE TEMP %s _tidemark_next AS %s".formatted(held.kind(), query));
    cleanup(name);
    String quoted = DuckSql.quote(name);
    duck().execute("ALTER %s _tidemark_next RENAME TO %s".formatted(held.kind(), quoted));
    tables.put(name, held);
  }

  @Override
  public synchronized long query(String name, String sql) {
    List<Column> columns = new ArrayList<>();
    Set<String> names = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    for (List<@Nullable String> row : duck().query("DESCRIBE " + sql)) {
      String column = requireNonNull(row.get(0));
      if (!names.add(column)) {
        throw new TidemarkException(
            "The query has several columns named %s. Give each a name of its own with AS."
                .formatted(column));
      }
      columns.add(new Column(column, typeOf(requireNonNull(row.get(1))), column));
    }
    String query = select(columns, "CAST(%1$s AS %2$s) AS %1$s") + " FROM (" + sql + ")";
    create(name, new Held("TABLE", columns, null), query);
    return duck().queryLong("SELECT count(*) FROM " + DuckSql.quote(name));
  }

  /** Returns a type that every target has, and that holds all the values of a DuckDB type. */
  private static ColumnType typeOf(String type) {
    if (type.matches("[^\\[]*\\[]")) {
      return typeOf(type.substring(0, type.length() - 2)).asList(true);
    }
    return ColumnType.parse(
        switch (type) {
          case "BOOLEAN", "SMALLINT", "INTEGER", "BIGINT", "DOUBLE", "DATE", "TIMESTAMP" -> type;
          case "TINYINT", "UTINYINT" -> "int16";
          case "USMALLINT" -> "int32";
          case "UINTEGER" -> "int64";
          case "UBIGINT" -> "decimal(20,0)";
          case "HUGEINT" -> "decimal(38,0)";
          case "FLOAT" -> "float32";
          case "BLOB" -> "bytes";
          case "TIMESTAMP WITH TIME ZONE" -> "timestamptz";
          default -> type.matches("DECIMAL\\([\\d,]+\\)") ? type : "text";
        });
  }

  @Override
  public synchronized MemoryTable.Files pull(String name) {
    Held held = held(name);
    if (held.files() != null) {
      return held.files();
    }
    String location = requireNonNull(context).newFile();
    duck().write(location, path -> copy(name, path));
    MemoryTable.Files files = new MemoryTable.Files(List.of(location), held.columns());
    tables.put(name, new Held(held.kind(), held.columns(), files));
    return files;
  }

  private boolean copy(String name, String path) {
    String target = DuckSql.literal(path);
    duck().execute("COPY %s TO %s (%s)".formatted(DuckSql.quote(name), target, EXACT_PARQUET));
    return true;
  }

  private Held held(String name) {
    Held held = tables.get(name);
    if (held == null) {
      throw new TidemarkException("There is no memory table " + name + ".");
    }
    return held;
  }

  @Override
  public synchronized boolean exists(String name) {
    return tables.containsKey(name);
  }

  @Override
  public boolean canJoin(Join join) {
    return true;
  }

  @Override
  public synchronized TableQueries queries(String name) {
    return new FileQueries(duck(), () -> DuckSql.quote(name), held(name).columns());
  }

  @Override
  public synchronized void cleanup(String name) {
    Held held = tables.remove(name);
    if (held != null) {
      duck().execute("DROP " + held.kind() + " " + DuckSql.quote(name));
    }
  }

  @Override
  public synchronized void close() {
    duck().close();
  }
}
