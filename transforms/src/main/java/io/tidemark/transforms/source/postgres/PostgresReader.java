package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;

import io.tidemark.transforms.incremental.Filter;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.Removals;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.Throttle;
import io.tidemark.transforms.source.jdbc.Conditions;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.jdbc.KeyChecksums;
import io.tidemark.transforms.source.jdbc.TableSql;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** A connection that reads under the run's snapshot, with binary COPY. */
record PostgresReader(PostgresSource source, PartTransactions transactions, Throttle throttle)
    implements RangeReader {
  /** Each address takes about 14 bytes of a query. */
  private static final long MAX_LISTED_ROWS = 250_000;

  @Override
  public List<Range> split(int tableIndex, TablePlan table) {

    return new PostgresSplitter(transactions, source, tableIndex, table).split();
  }

  @Override
  public @Nullable String condition(TablePlan table, int part, Filter filter) {
    return source.sql(table.spec()).condition(filter, table.spec().table().parts().get(part));
  }

  @Override
  public KeyQueries keyQueries(TablePlan table) {
    return new KeyChecksums(source.sql(table.spec()), table) {
      @Override
      protected <T> T connected(SourceTable.Part part, Function<Database, T> work) {
        // The planner cannot know how few buckets there are, and would sort every row.
        return transactions.on(
            table, part, "; SET LOCAL enable_sort = off; SET LOCAL work_mem = '32MB'", work);
      }

      /** A share has some pages of each large part, and some of the small parts in full. */
      @Override
      protected List<Piece> pieces(Share share) {
        List<Piece> pieces = new ArrayList<>();
        for (int i = 0; i < parts.size(); i++) {
          SourceTable.Part part = parts.get(i);
          if (PageRanges.isWorthSharing(
              part, transactions.connected().version(), source.settings().load())) {
            List<String> lower = PageRanges.bound(part, share.index(), share.of());
            List<String> upper = PageRanges.bound(part, share.index() + 1, share.of());
            List<String> columns = List.of(PageRanges.COLUMN.sql());
            pieces.add(new Piece(part, Conditions.between(POSTGRES, columns, lower, upper)));
          } else if (i % share.of() == share.index()) {
            pieces.add(new Piece(part, null));
          }
        }
        return pieces;
      }

      @Override
      protected String fence() {
        return " OFFSET 0";
      }
    };
  }

  @Override
  public void requireDistinctKeys(TablePlan table) {
    InfiniteKeys.requireDistinct(transactions, table, source.sql(table.spec()));
  }

  /** Counts without an index, since a damaged index is one way for ranges to miss rows. */
  @Override
  public Long countPlainly(TablePlan table, @Nullable Filter filter) {
    TableSql sql = source.sql(table.spec());
    boolean isTable = table.spec().table().writes() != SourceTable.Writes.UNKNOWN;
    // The checks of the catalogue that follow need their indexes, or each would read all of it.
    String statements =
        isTable
            ? "SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off; %s; SET LOCAL"
                + " enable_indexscan = DEFAULT; SET LOCAL enable_bitmapscan = DEFAULT"
            : "%s";
    long rows = 0;
    for (SourceTable.Part part : table.spec().table().plainParts()) {
      rows +=
          transactions.on(
              table,
              part,
              "",
              open ->
                  open.queryLast(
                          statements.formatted(sql.count(part, filter)), row -> row.getLong(1))
                      .get(0));
    }
    return rows;
  }

  @Override
  public boolean provesFewerRemovals(TablePlan table, Removals since, long rows) {
    return RemovalCounters.proveFewer(transactions.connected(), table.spec().table(), since, rows);
  }

  @Override
  public String describe(TablePlan table, Range range) {
    return source.sql(table.spec()).select(table, range);
  }

  @Override
  public List<Summary> read(List<Request> requests) {
    return requests.stream().map(this::read).toList();
  }

  private Summary read(Request request) {
    TablePlan table = request.table();
    Range range = request.range();
    SourceTable.Part part = table.spec().table().parts().get(range.part());
    SourceTable.Query query = table.spec().table().query();
    // The planner would scan the whole table for each wide range.
    boolean avoidsScan =
        range.kind() != Range.Kind.WHOLE && (query == null || !query.key().isEmpty());
    boolean unchecked = transactions.connected().holdsUncheckedText();
    CopyDecoder decoder =
        new CopyDecoder(
            table, source.settings().tables().onInvalidValue(), unchecked, request.sink());
    return transactions.on(
        table,
        part,
        avoidsScan ? "; SET LOCAL enable_seqscan = off" : "",
        open ->
            isCounted(table, range)
                ? countAndCopy(open, table, range, decoder)
                : copy(open, describe(table, range), decoder));
  }

  private boolean isCounted(TablePlan table, Range range) {
    return table.needsCount()
        && range.filter() != null
        && range.kind() != Range.Kind.KEYS
        && range.rows() <= MAX_LISTED_ROWS
        && PageRanges.areStable(
            table.spec().table().parts().get(range.part()), source.settings().load());
  }

  /**
   * One scan counts the range's rows and lists the addresses of those that have changed. They are
   * then fetched by address, unless there are far more than was estimated.
   */
  private Summary countAndCopy(Database open, TablePlan table, Range range, CopyDecoder decoder) {
    record Scan(long rows, @Nullable String addresses, boolean tooMany) {}

    String query =
        "SELECT found, CASE WHEN cardinality(changed) <= %1$s THEN changed END, cardinality(changed) > %1$s FROM (SELECT count(*) AS found, array_agg(ctid) FILTER (WHERE %2$s) AS changed%3$s) scan"
            .formatted(
                2 * MAX_LISTED_ROWS,
                range.filter(),
                source
                    .sql(table.spec())
                    .from(table.spec().table().parts().get(range.part()), "", range.bounds()));
    Scan scan =
        open.queryOne(query, row -> new Scan(row.getLong(1), row.getString(2), row.getBoolean(3)));
    if (scan.tooMany) {
      return copy(open, describe(table, range), decoder).counting(scan.rows);
    } else if (scan.addresses == null) {
      return decoder.finish().counting(scan.rows);
    }
    open.execute("SET LOCAL enable_seqscan = off");
    // Partitions that are read together repeat each other's addresses, so the filter stays.
    Range listed =
        Range.whole(
            range.table(),
            range.part(),
            Conditions.and(
                "ctid = ANY (" + POSTGRES.literal(scan.addresses) + "::tid[])", range.filter()));
    return copy(open, describe(table, listed), decoder).counting(scan.rows);
  }

  /**
   * The server would refuse the first text that is not UTF-8, and name neither its column nor its
   * row. So the encoding is off during a COPY, and only then, since the driver would spell other
   * queries wrongly.
   */
  private Summary copy(Database open, String query, CopyDecoder decoder) {
    if (!transactions.connected().holdsUncheckedText()) {
      return drain(open, query, decoder);
    }
    open.execute("SET LOCAL client_encoding = 'SQL_ASCII'");
    Summary summary = drain(open, query, decoder);
    open.execute("SET LOCAL client_encoding = 'UTF8'");
    return summary;
  }

  private Summary drain(Database open, String query, CopyDecoder decoder) {
    String statement = "COPY (" + query + ") TO STDOUT (FORMAT binary)";
    return open.with(
        connection -> {
          CopyOut copy = connection.unwrap(PGConnection.class).getCopyAPI().copyOut(statement);
          for (byte[] message = copy.readFromCopy();
              message != null;
              message = copy.readFromCopy()) {
            open.heard();
            decoder.accept(message);
            throttle.took(message.length);
          }
          return decoder.finish();
        });
  }

  @Override
  public void close() {
    transactions.close();
  }
}
