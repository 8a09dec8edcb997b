package io.tidemark.transforms.source.jdbc;

import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.incremental.Snapshot;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Consumer;

/** Reads one table through plain JDBC calls that {@code JdbcIO.readAll} makes. */
public interface ResultSetReader {
  /** A source that has such readers. */
  interface Provider {
    ResultSetReader resultSetReader(TablePlan table, String runId, Snapshot snapshot);
  }

  /** Decodes the current row, and returns about how many bytes it is. */
  interface RowDecoder {
    int decode(ResultSet row) throws SQLException;
  }

  RangeStatement statement(List<Range> ranges);

  /** Opens a connection that cannot write. */
  Connection connect();

  /**
   * Checks the range that the connection has just read, if any, and readies the connection for the
   * next.
   */
  void betweenRanges(Connection connection);

  /** Returns a decoder that passes each row on at once, as a batch of its own. */
  RowDecoder decoder(Consumer<ColumnBatch> sink);
}
