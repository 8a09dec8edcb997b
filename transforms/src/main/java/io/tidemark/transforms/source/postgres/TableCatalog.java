package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Conditions;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.postgres.Relations.Relation;
import io.tidemark.transforms.source.postgres.Relations.Selected;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Describes the selected tables, in a number of queries that does not grow with them. */
final class TableCatalog {
  static final String SECURED = "row-level security decides which rows are seen";

  private static final String DEFAULT_SCHEMA = "public";

  private static final String COLUMNS =
      """
      SELECT attrelid, attname, attnum, atttypid, atttypmod, attndims,
        attnotnull AND (attrelid, attnum) NOT IN (SELECT conrelid, conkey[1] FROM pg_constraint WHERE contype = 'n' AND conrelid <> 0 AND NOT convalidated),
        has_column_privilege(attrelid, attnum, 'SELECT'),
        (SELECT adbin::text FROM pg_attrdef
          WHERE attgenerated = 'v' AND adrelid = attrelid AND adnum = attnum),
        col_description(attrelid, attnum)
      FROM pg_attribute WHERE attrelid IN (%s) AND attnum > 0 AND NOT attisdropped ORDER BY attnum\
      """;

  private static final String UNIQUE_KEYS =
      """
      SELECT indrelid, ARRAY(
        SELECT attname::text FROM unnest(indkey::int2[]) WITH ORDINALITY k(number, position)
          JOIN pg_attribute ON attrelid = indrelid AND attnum = number
        WHERE position <= indnkeyatts ORDER BY position)
      FROM pg_index
      WHERE indrelid IN (%s) AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
      ORDER BY indisprimary DESC, indnkeyatts, indkey::text\
      """;

  private static final String VIEWS =
      """
      WITH RECURSIVE used(root, oid) AS (
        SELECT oid, oid FROM pg_class WHERE oid IN (%s) AND relkind = 'v'
        UNION
        SELECT root, next.oid FROM used, LATERAL (
          SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON objid = r.oid
          WHERE ev_class = used.oid AND classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass
          UNION ALL SELECT inhrelid FROM pg_inherits WHERE inhparent = used.oid) next(oid))
      SELECT root, string_agg(ev_action::text, '' ORDER BY r.oid), bool_or(%s)
      FROM used JOIN pg_class c USING (oid) LEFT JOIN pg_rewrite r ON ev_class = used.oid GROUP BY root\
      """;

  private record Attribute(long table, SourceColumn column, List<String> facts) {}

  private record View(String definition, boolean writtenElsewhere) {}

  private final PostgresConnection connection;
  private final Map<Long, List<Attribute>> attributes;
  private final Map<Long, List<List<String>>> uniqueKeys = new HashMap<>();
  private final StorageCatalog storage;
  private final Map<Long, View> views = new HashMap<>();

  TableCatalog(PostgresConnection connection, List<Selected> selected) {
    this.connection = connection;
    Database database = connection.database();
    String roots = Relations.oids(selected.stream().map(Selected::root));
    TypeCatalog types =
        new TypeCatalog(
            database,
            "SELECT atttypid FROM pg_attribute WHERE attnum > 0 AND attrelid IN (" + roots + ")");
    attributes =
        database.query(COLUMNS.formatted(roots), row -> attribute(row, types)).stream()
            .collect(Collectors.groupingBy(Attribute::table));
    Database.Call<ResultSet, Map.Entry<Long, List<String>>> keyOfTable =
        row -> Map.entry(row.getLong(1), List.of((String[]) row.getArray(2).getArray()));
    for (Map.Entry<Long, List<String>> key :
        database.query(UNIQUE_KEYS.formatted(roots), keyOfTable)) {
      uniqueKeys.computeIfAbsent(key.getKey(), oid -> new ArrayList<>()).add(key.getValue());
    }
    storage = new StorageCatalog(connection, selected.stream().flatMap(Selected::withMembers));
    if (selected.stream().anyMatch(table -> table.root().kind() == 'v')) {
      views.putAll(
          database.queryById(
              VIEWS.formatted(roots, StorageCatalog.WRITTEN_ELSEWHERE),
              row -> new View(digest(row.getString(2)), row.getBoolean(3))));
    }
  }

  private static Attribute attribute(ResultSet row, TypeCatalog types) throws SQLException {
    int number = row.getInt(3);
    long type = row.getLong(4);
    SourceColumn column =
        types.column(
            row.getString(2),
            number,
            type,
            row.getInt(5),
            row.getInt(6),
            row.getBoolean(7),
            row.getBoolean(8),
            row.getString(10));
    Stream<String> virtual =
        Stream.ofNullable(row.getString(9)).map(sql -> "expression " + number + " " + digest(sql));
    return new Attribute(
        row.getLong(1), column, Stream.concat(types.facts(type), virtual).toList());
  }

  /** Stored state holds these MD5 digests, and a server in FIPS mode refuses to compute them. */
  private static String digest(String definition) {
    try {
      return HexFormat.of()
          .formatHex(MessageDigest.getInstance("MD5").digest(definition.getBytes(UTF_8)));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Describes a table. It fails if that takes a lock which another session holds. */
  SourceTable describe(Selected table) {
    TableParts parts = new TableParts(table, storage);
    return describe(table, writes(table, parts), key -> hasNoNulls(table, key), parts.parts());
  }

  /**
   * Describes the names of a table that cannot be read, so that options can still be matched
   * against it.
   */
  SourceTable describeUnreadable(Selected table) {
    return describe(table, SourceTable.Writes.UNKNOWN, key -> true, List.of(plain(table)));
  }

  SourceTable.Part plain(Selected table) {
    return new TableParts(table, storage).plain();
  }

  private List<Attribute> attributesOf(Selected table) {
    return attributes.getOrDefault(table.root().oid(), List.of());
  }

  private SourceTable describe(
      Selected table,
      SourceTable.Writes writes,
      Predicate<List<String>> hasNoNulls,
      List<SourceTable.Part> parts) {
    Relation root = table.root();
    List<Attribute> described = attributesOf(table);
    // A parent's index does not reach its inheritance children.
    boolean inherited = root.kind() != 'p' && table.members().size() > 1;
    List<List<String>> unique =
        inherited ? List.of() : uniqueKeys.getOrDefault(root.oid(), List.of());
    // A foreign table does not enforce NOT NULL, and a child may have dropped it.
    boolean mayHoldNulls =
        inherited || table.members().stream().anyMatch(member -> member.kind() == 'f');
    List<SourceColumn> columns =
        described.stream()
            .map(Attribute::column)
            .map(column -> mayHoldNulls ? column.nullable() : column)
            .toList();
    View view = views.get(root.oid());
    String target =
        root.schema().equals(DEFAULT_SCHEMA) ? root.name() : root.schema() + "_" + root.name();
    boolean writtenElsewhere =
        view != null
            ? view.writtenElsewhere()
            : table.withMembers().anyMatch(each -> storage.of(each).writtenElsewhere());
    return new SourceTable.Builder(root.schema(), root.name(), root.label(), target)
        .named(table.named())
        .identity(root.oid() + (view == null ? "" : " " + view.definition()))
        .writes(writes)
        .writtenElsewhere(writtenElsewhere)
        .columns(columns)
        .keys(unique.stream().filter(hasNoNulls).findFirst().orElse(List.of()), unique)
        .facts(described.stream().flatMap(each -> each.facts().stream()).distinct().toList())
        .parts(parts)
        .changesUnseen(storage.of(root).secured() ? SECURED : null)
        .comment(storage.of(root).comment())
        .build();
  }

  private boolean hasNoNulls(Selected table, List<String> key) {
    if (table.root().kind() == 'm' && table.root().granted()) {
      // A materialized view cannot declare NOT NULL, but its index answers at once.
      String anyNull =
          Conditions.or(key.stream().map(name -> POSTGRES.quote(name) + " IS NULL").toList());
      String query = "SELECT 1 FROM " + table.root().sql() + " WHERE " + anyNull + " LIMIT 1";
      return connection.briefly(() -> connection.database().queryTexts(query)).isEmpty();
    }
    return attributesOf(table).stream()
        .map(Attribute::column)
        .filter(column -> key.contains(column.name()))
        .allMatch(SourceColumn::notNull);
  }

  private static SourceTable.Writes writes(Selected table, TableParts parts) {
    if (table.members().stream().anyMatch(member -> member.kind() == 'v' || member.kind() == 'f')) {
      return SourceTable.Writes.UNKNOWN;
    }
    return parts.hasPages() ? SourceTable.Writes.PER_ROW : SourceTable.Writes.PER_ROW_DENIED;
  }
}
