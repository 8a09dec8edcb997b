package io.tidemark.transforms.source.dialects;

import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.TableFacts;

/** What the catalogue of SQL Server says about a table. */
final class SqlServerTableFacts implements TableFacts {
  /** Without row versions, a scan meets a row again when an update moves it ahead. */
  @Override
  public boolean readsOneInstant(Database database) {
    return database.queryOne(
            "SELECT CASE WHEN snapshot_isolation_state = 1 OR is_read_committed_snapshot_on = 1"
                + " THEN 1 ELSE 0 END"
                + " FROM sys.databases WHERE database_id = DB_ID()",
            row -> row.getInt(1))
        == 1;
  }

  @Override
  public String statisticsQuery() {
    return """
    SELECT (SELECT SUM(p.rows) FROM sys.partitions p WHERE p.object_id = o.object_id AND p.index_id < 2), 0,
        CONCAT(o.object_id, CASE o.type WHEN 'V' THEN CONVERT(varchar(30), o.modify_date, 126) END)
    FROM sys.objects o WHERE o.schema_id = SCHEMA_ID(?) AND o.name = ?\
    """;
  }
}
