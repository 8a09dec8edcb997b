package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.incremental.Snapshot;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Database;
import java.util.List;
import java.util.Set;

/**
 * Finds out whether what a reader has locked is still what its snapshot shows. A table that was
 * truncated or rewritten since reads as empty, with no error, and a name may have come to mean
 * another table or column.
 *
 * <p>Under a snapshot the catalogue's rows show the past, while functions such as
 * pg_relation_filenode show the present. A row of the catalogue whose xmax has committed has been
 * replaced since.
 */
final class DefinitionCheck {
  /** Takes the relations, and the test for a replaced row. */
  private static final String ALTERED =
      """
      SELECT relname FROM pg_class c WHERE oid IN (%1$s) AND (
        relfilenode <> 0 AND relfilenode IS DISTINCT FROM pg_relation_filenode(oid)
        OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND %2$s)%3$s)\
      """;

  /**
   * A view that was redefined, a partition that has gone, or a table whose name another may have
   * taken.
   */
  private static final String OR_REDEFINED =
      """
       OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND %1$s)
        OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid AND %1$s)
        OR (SELECT identity FROM pg_identify_object('pg_class'::regclass, c.oid, 0)) COLLATE "C"
          <> (SELECT quote_ident(nspname) || '.' || quote_ident(relname) FROM pg_namespace WHERE oid = relnamespace)\
      """;

  private static final String LOCKED =
      """
      WITH locked AS MATERIALIZED (
        SELECT relation, type, name FROM pg_lock_status(), pg_identify_object('pg_class'::regclass, relation, 0)
        WHERE locktype = 'relation' AND pid = pg_backend_pid() AND relation >= 16384 AND type IN ('table', 'view', 'materialized view', 'foreign table'))
      """;

  /**
   * A table that is newer than the snapshot. A new partition does no harm, since its rows are newer
   * too, unless they may have come from a default partition, which the planner then prunes. The
   * test is on pg_attribute because Citus hides its shards from pg_class.
   */
  private static final String OR_NEW =
      """
       UNION ALL SELECT name::name COLLATE "C" FROM locked
      WHERE NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation)
        AND (coalesce(pg_partition_root(relation), relation) = relation
          OR EXISTS (SELECT FROM pg_partitioned_table WHERE partdefid <> 0 AND pg_partition_root(partrelid) = pg_partition_root(relation)))\
      """;

  private DefinitionCheck() {}

  /** Returns a query for the names of the given tables that have changed. */
  static String ofTables(List<String> oids, Snapshot snapshot) {
    return ALTERED.formatted(
        oids.isEmpty() ? "0" : String.join(",", oids), isReplaced(snapshot), "");
  }

  /** Returns the same for all that the transaction has locked, such as the tables below a view. */
  static String ofAllLocked(Snapshot snapshot) {
    String replaced = isReplaced(snapshot);
    String redefined = OR_REDEFINED.formatted(replaced);
    return LOCKED + ALTERED.formatted("SELECT relation FROM locked", replaced, redefined) + OR_NEW;
  }

  /**
   * An xmax has only 32 bits. Its transaction is the one with those bits that is nearest to the
   * snapshot's.
   */
  private static String isReplaced(Snapshot snapshot) {
    long earliest = snapshot.next() - (1L << 31);
    return "CASE WHEN xmax::text <> '0' THEN txid_status((%1$s) + ((xmax::text::int8 - (%1$s)) & 4294967295)) = 'committed' END"
        .formatted(earliest);
  }

  /** Fails if a check has named any relation. */
  static void requireNone(List<String> changed) {
    if (!changed.isEmpty()) {
      throw new TidemarkException(changed(changed.get(0)));
    }
  }

  static Failure changed(String relation) {
    return new Failure(
        Failure.Kind.CONTESTED,
        "%s was truncated, rewritten or altered during the run. Run again when it is left alone, or allow more passes with --retryCount."
            .formatted(relation));
  }

  /**
   * Compares the columns with the plan, for a run with no snapshot. The cast would otherwise round
   * a column whose type has changed.
   */
  static void requireSameColumns(Database database, TablePlan table) {
    SourceTable source = table.spec().table();
    List<String> now;
    if (source.query() != null) {
      List<SourceColumn> columns = new PostgresProbe(database).columnsOf("*", source.from());
      now = columns.stream().map(DefinitionCheck::signature).toList();
    } else {
      String name = POSTGRES.quote(source.schema()) + "." + POSTGRES.quote(source.name());
      now =
          database.queryTexts(
              "SELECT attnum || ' ' || attname || ' ' || format_type(atttypid, NULL) FROM pg_attribute WHERE attrelid = to_regclass(%s) AND NOT attisdropped"
                  .formatted(POSTGRES.literal(name)));
    }
    List<String> planned =
        table.fields().stream()
            .map(field -> source.column(field.column()))
            .filter(column -> column.isPlain(POSTGRES::quote))
            .map(DefinitionCheck::signature)
            .toList();
    if (!Set.copyOf(now).containsAll(planned)) {
      throw new TidemarkException(changed(source.name()));
    }
  }

  private static String signature(SourceColumn column) {
    return column.id() + " " + column.name() + " " + column.typeNames().get(0);
  }
}
