package io.tidemark.transforms.merge.files;

import io.tidemark.transforms.schema.Column;
import io.tidemark.transforms.schema.LatestVersion;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The versions of an appended table. The order of extraction decides which is the latest. */
public final class History {
  private final DroppedRows dropped;
  private final FileRows rows;
  private final ColumnSql sql;
  private final String version;

  public History(DroppedRows dropped, FileRows rows, List<String> key) {
    this.dropped = dropped;
    this.rows = rows;
    this.sql = new ColumnSql(rows.schema(), key, /* keyEnforced= */ false);
    this.version = sql.name(Column.EXTRACTED_AT);
  }

  /** Drops the versions whose last-updated value is after a time, in microseconds. */
  public void dropUpdatedAfter(long micros) {
    String remaining = dropped.remaining(rows, List.of(Column.LAST_UPDATED));
    drop("%s WHERE epoch_us(%s) > %s".formatted(remaining, sql.name(Column.LAST_UPDATED), micros));
  }

  /**
   * Drops all but the latest version of each key or, with no key, all but the latest full copy.
   *
   * @param latestCopy when that copy was extracted, since it may be empty; null to go by the rows
   */
  public void dropSuperseded(@Nullable Long latestCopy) {
    String remaining = dropped.remaining(rows, sql.keyAnd(Column.EXTRACTED_AT));
    if (sql.key.isEmpty() && latestCopy != null) {
      drop("%s WHERE epoch_us(%s) < %s".formatted(remaining, version, latestCopy));
      return;
    }
    String candidates = remaining;
    if (!sql.key.isEmpty()) {
      // The first load is usually most of the table, and only its keys that came again need a look.
      String versions = rows.sql(dropped.engine(), List.of(Column.EXTRACTED_AT));
      candidates =
          "%1$s a SEMI JOIN (SELECT * FROM %1$s WHERE %2$s > (SELECT min(%2$s) FROM %3$s)) b ON %4$s"
              .formatted(remaining, version, versions, sql.sameKey());
    }
    drop(
        "%s QUALIFY NOT (%s)"
            .formatted(candidates, LatestVersion.isLatest(sql.keyValues(), version)));
  }

  private void drop(String from) {
    dropped.add(rows, "SELECT file, position FROM " + from);
  }
}
