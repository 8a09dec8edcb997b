package io.tidemark.transforms.source.jdbc;

import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.source.RowCollector;
import java.sql.Connection;
import java.util.List;
import java.util.function.Consumer;

/** Reads the rows of a database other than PostgreSQL with its dialect's getters. */
record JdbcResultSetReader(JdbcSource source, TablePlan table, String runId)
    implements ResultSetReader {
  @Override
  public RangeStatement statement(List<Range> ranges) {
    return RangeStatement.of(source.sql(table.spec()), table, ranges, "%s");
  }

  @Override
  public Connection connect() {
    Database database = source.logIn(runId);
    source.prepare(database);
    return database.with(connection -> connection);
  }

  @Override
  public void betweenRanges(Connection connection) {
    Database database = new Database(source.dialect(), () -> connection);
    source.dialect().requireWholeValues(database, table.spec().table().columns());
    database.endTransaction();
  }

  @Override
  public RowDecoder decoder(Consumer<ColumnBatch> sink) {
    RowCollector rows = new RowCollector(table, source.settings().tables().onInvalidValue(), sink);
    RowDecoder collecting = JdbcReader.decoder(source.dialect(), table, rows);
    return row -> {
      int bytes = collecting.decode(row);
      rows.finish();
      return bytes;
    };
  }
}
