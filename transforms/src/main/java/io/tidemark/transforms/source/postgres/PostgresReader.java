package io.tidemark.transforms.source.postgres;

import io.tidemark.options.ExtractSettings;
import io.tidemark.transforms.batch.ColumnBatch;
import io.tidemark.transforms.change.Snapshot;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.jdbc.Database;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** A connection that reads under the run's snapshot, with binary COPY. */
final class PostgresReader implements RangeReader {
  /** What importing a snapshot answers once its exporter is gone. */
  private static final Set<String> SNAPSHOT_GONE = Set.of("22023", "42704", "55000");

  private final PostgresSource source;
  private final ExtractSettings settings;
  private final String runId;
  private final Snapshot snapshot;
  private @Nullable Database database;

  PostgresReader(PostgresSource source, ExtractSettings settings, String runId, Snapshot snapshot) {
    this.source = source;
    this.settings = settings;
    this.runId = runId;
    this.snapshot = snapshot;
  }

  @Override
  public List<Range> cut(int tableIndex, TablePlan table) {
    return inTransaction(open -> new RangeCutter(open, tableIndex, table, settings).cut());
  }

  @Override
  public String describe(TablePlan table, Range range) {
    return new TableSql(table, settings.tables()).select(range);
  }

  @Override
  public Substitutions read(TablePlan table, Range range, Consumer<ColumnBatch> sink) {
    return inTransaction(
        open -> {
          if (snapshot.id() == null) {
            // COPY takes its snapshot before its lock, and would find a table rewritten in between
            // empty.
            open.execute(
                "SELECT FROM "
                    + table.spec().table().parts().get(range.part()).from()
                    + " LIMIT 0");
          }
          if (range.cut() != Range.Cut.WHOLE) {
            // The planner would scan the whole table for each wide range.
            open.execute("SET LOCAL enable_seqscan = off");
          }
          CopyDecoder decoder = new CopyDecoder(table, settings.tables().onInvalidValue(), sink);
          return open.with(
              connection -> {
                CopyOut copy =
                    connection
                        .unwrap(PGConnection.class)
                        .getCopyAPI()
                        .copyOut("COPY (" + describe(table, range) + ") TO STDOUT (FORMAT binary)");
                for (byte[] message = copy.readFromCopy();
                    message != null;
                    message = copy.readFromCopy()) {
                  decoder.accept(message);
                }
                return decoder.finish();
              });
        });
  }

  private <T> T inTransaction(Function<Database, T> work) {
    boolean done = false;
    try {
      if (database == null) {
        database = source.open(runId);
        begin(database, "");
      }
      T result = work.apply(database);
      // Starting over frees this work's locks. It also proves that the snapshot's holder, and so
      // its locks, lasted until now.
      begin(database, "ROLLBACK; ");
      done = true;
      return result;
    } finally {
      if (!done) {
        close();
      }
    }
  }

  private void begin(Database open, String first) {
    try {
      open.execute(first + source.begin(open, snapshot.id()));
    } catch (TidemarkException e) {
      throw SNAPSHOT_GONE.contains(Database.stateOf(e))
          ? new TidemarkException(
              Failure.Kind.SNAPSHOT_LOST,
              "The run's snapshot is gone from the server, or this connection reached another"
                  + " server.",
              e)
          : e;
    }
  }

  @Override
  public void close() {
    if (database != null) {
      database.close();
      database = null;
    }
  }
}
