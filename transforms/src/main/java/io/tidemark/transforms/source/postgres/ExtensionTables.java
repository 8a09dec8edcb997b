package io.tidemark.transforms.source.postgres;

import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.postgres.Relations.Relation;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The tables whose rows an extension keeps elsewhere than the catalogue says. TimescaleDB
 * compresses a hypertable's chunks into other tables, and Citus spreads a table over other servers.
 * Such a table is read by its plain name, without its pages or transaction ids.
 */
final class ExtensionTables {
  private final Predicate<Relation> hypertable;
  private final Predicate<Relation> distributed;

  ExtensionTables(Database database, List<Relation> all) {
    String hypertables =
        "SELECT c.oid FROM %s JOIN pg_namespace n ON nspname = schema_name JOIN pg_class c ON"
            + " relnamespace = n.oid AND relname = table_name";
    this.hypertable = listedIn(database, all, "_timescaledb_catalog", "hypertable", hypertables);
    this.distributed =
        listedIn(
            database, all, "pg_catalog", "pg_dist_partition", "SELECT logicalrelid::oid FROM %s");
  }

  /** If the extension's list cannot be read, any table may be on it. */
  private static Predicate<Relation> listedIn(
      Database database, List<Relation> all, String schema, String name, String query) {
    Relation list =
        all.stream()
            .filter(relation -> relation.path().equals(List.of(schema, name)))
            .findFirst()
            .orElse(null);
    if (list == null || !list.granted()) {
      return relation -> list != null && relation.isTable();
    }
    Set<Long> oids = Set.copyOf(database.query(query.formatted(list.sql()), row -> row.getLong(1)));
    return relation ->
        oids.contains(relation.oid()) || relation.parents().stream().anyMatch(oids::contains);
  }

  boolean isManaged(Relation relation) {
    return hypertable.test(relation) || distributed.test(relation);
  }

  boolean isDistributed(Relation relation) {
    return distributed.test(relation);
  }

  /** Whether a schema holds an extension's own tables, which no pattern should match. */
  static boolean isInternal(String schema) {
    return schema.matches("_timescaledb_.*|citus(_internal)?|columnar(_internal)?");
  }
}
