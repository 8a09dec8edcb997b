package io.tidemark.transforms.engine;

import io.tidemark.transforms.plan.DataFile;
import java.util.HashMap;
import java.util.Map;

/** Rows that are to be left out of their files, by file name and position. */
public final class DroppedRows {
  private final SqlEngine engine;
  private final Map<String, Long> counts = new HashMap<>();
  private boolean created;

  public DroppedRows(SqlEngine engine) {
    this.engine = engine;
  }

  /** Adds the rows whose {@code file} and {@code position} a query yields. */
  void add(FileRows rows, String query) {
    if (!created) {
      engine.execute("CREATE TEMP TABLE dropped (name VARCHAR, position BIGINT)");
      created = true;
    }
    engine.execute(
        "INSERT INTO dropped SELECT name, position FROM (%s) JOIN (SELECT unnest(names) AS name, generate_subscripts(names, 1) - 1 AS file FROM (SELECT %s AS names)) USING (file)"
            .formatted(query, rows.names()));
    engine
        .query("SELECT name, count(*) FROM dropped GROUP BY name")
        .forEach(row -> counts.put(row.get(0), Long.valueOf(row.get(1))));
  }

  public long count(DataFile file) {
    return counts.getOrDefault(file.name(), 0L);
  }

  public long count(FileRows rows) {
    return rows.files().stream().mapToLong(this::count).sum();
  }

  /** Returns a relation of the rows that stay. */
  String remaining(FileRows rows) {
    return count(rows) == 0 ? rows.sql() : without(rows, "dropped");
  }

  static String without(FileRows rows, String dropped) {
    return "(SELECT * FROM %s ANTI JOIN (SELECT list_position(%s, name) - 1 AS file, position FROM %s WHERE list_contains(%s, name)) USING (file, position))"
        .formatted(rows.sql(), rows.names(), dropped, rows.names());
  }

  /** Writes the list where a {@link Rewrite} on any worker can read it. */
  public void save(String location) {
    engine.execute(
        "COPY (FROM dropped ORDER BY name) TO " + DuckSql.literal(location) + " (FORMAT parquet)");
  }
}
