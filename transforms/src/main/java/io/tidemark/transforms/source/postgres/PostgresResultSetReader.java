package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;

import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.incremental.Snapshot;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.RangeStatement;
import io.tidemark.transforms.source.jdbc.ResultSetReader;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Selects each row as one value in binary form, so that the decoders of binary COPY can read it.
 */
record PostgresResultSetReader(
    PostgresSource source, TablePlan table, String runId, Snapshot snapshot)
    implements ResultSetReader {
  @Override
  public RangeStatement statement(List<Range> ranges) {
    return RangeStatement.of(
        source.sql(table.spec()), table, ranges, "pg_catalog.record_send(ROW(%s))");
  }

  @Override
  public Connection connect() {
    // Only the extended protocol fetches rows a batch at a time. A text parameter takes the type of
    // its column.
    Map<String, String> properties =
        Map.of("preferQueryMode", "extended", "prepareThreshold", "0", "stringtype", "unspecified");
    Database database = source.logIn(runId, properties);
    return database.with(
        connection -> {
          connection.setAutoCommit(false);
          return connection;
        });
  }

  @Override
  public void betweenRanges(Connection connection) {
    Database database = new Database(POSTGRES, () -> connection);
    String settings =
        PostgresConnection.settings(
            source.settings(), database.with(open -> open.getMetaData().getDatabaseMajorVersion()));
    PostgresConnection.FOR_A_LOCK.on(
        PostgresConnection::isLockTimeout,
        () -> {
          database.endTransaction();
          database.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED READ ONLY" + settings);
          return new PartTransactions(source, runId, snapshot)
              .lockAndCheck(database, table, table.spec().table().parts().get(0), "");
        });
  }

  @Override
  public RowDecoder decoder(Consumer<ColumnBatch> sink) {
    CopyDecoder decoder =
        new CopyDecoder(
            table, source.settings().tables().onInvalidValue(), /* checksText= */ false, sink);
    return row -> decoder.decodeRecord(row.getBytes(1));
  }
}
