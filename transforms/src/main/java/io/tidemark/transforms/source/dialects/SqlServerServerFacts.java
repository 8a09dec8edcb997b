package io.tidemark.transforms.source.dialects;

import io.tidemark.transforms.change.OpenTransactions;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.ServerFacts;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What SQL Server says about itself. */
final class SqlServerServerFacts implements ServerFacts {
  @Override
  public Instant clock(Database database) {
    return database
        .queryOne("SELECT SYSUTCDATETIME()", row -> row.getObject(1, LocalDateTime.class))
        .toInstant(ZoneOffset.UTC);
  }

  /** Without the permission, these views show only our own session and say nothing of it. */
  @Override
  public @Nullable OpenTransactions openTransactions(Database database) {
    if (database.queryOne(
            "SELECT CASE WHEN HAS_PERMS_BY_NAME(NULL, NULL, 'VIEW SERVER STATE') = 1 AND"
                + " DATABASEPROPERTYEX(DB_NAME(), 'Updateability') = 'READ_WRITE' THEN 1 ELSE 0"
                + " END",
            row -> row.getInt(1))
        == 0) {
      return null;
    }
    return new OpenTransactions(
        Set.copyOf(
            database.query(
                "SELECT session_id FROM sys.dm_exec_sessions WHERE is_user_process = 1 AND"
                    + " session_id <> @@SPID AND (open_transaction_count > 0 OR status ="
                    + " 'running')",
                row -> row.getString(1))),
        Set.of());
  }
}
