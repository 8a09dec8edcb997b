package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.source.jdbc.Conditions;
import io.tidemark.transforms.source.jdbc.Database;
import io.tidemark.transforms.source.postgres.Relations.Relation;
import io.tidemark.transforms.source.postgres.Relations.Selected;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Describes the selected tables, in a number of queries that does not grow with them. */
final class TableCatalog {
  static final String SECURED = "row-level security decides which rows are seen";

  private static final String DEFAULT_SCHEMA = "public";

  private static final String COLUMNS =
      """
      SELECT attrelid, attname, attnum, atttypid, atttypmod, attndims, attnotnull,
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

  static final String WRITTEN_ELSEWHERE =
      "c.relkind IN ('f', 'm') OR c.oid IN (SELECT srrelid FROM pg_subscription_rel)";

  private static final String STORAGE =
      """
      SELECT c.oid, row_security_active(c.oid),
        CASE WHEN (SELECT amname FROM pg_am WHERE oid = relam) = 'heap' THEN pg_relation_filenode(c.oid) END,
        pg_table_size(c.oid), pg_relation_size(c.oid) / current_setting('block_size')::int,
        CASE WHEN relpages > 0 THEN reltuples / relpages ELSE 0 END,
        CASE WHEN relispartition AND NOT has_table_privilege(c.oid, 'SELECT') THEN pg_get_partition_constraintdef(c.oid) END,
        %s, obj_description(c.oid, 'pg_class')
      FROM pg_class c WHERE c.oid IN (%s)\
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

  private static final int TYPICAL_ROWS_PER_PAGE = 60;

  private record Attribute(long table, SourceColumn column, List<String> facts) {}

  private record Storage(
      boolean secured,
      @Nullable String file,
      long bytes,
      long pages,
      double rowsPerPage,
      @Nullable String constraint,
      boolean writtenElsewhere,
      @Nullable String comment) {
    static final Storage UNKNOWN = new Storage(false, null, 0, 0, 0, null, false, null);
  }

  private record View(String definition, boolean writtenElsewhere) {}

  private final Database database;
  private final Set<Selected> locked;
  private final Map<Long, List<Attribute>> attributes;
  private final Map<Long, List<List<String>>> uniqueKeys = new HashMap<>();
  private final Map<Long, Storage> storage = new HashMap<>();
  private final Map<Long, View> views = new HashMap<>();

  /** Reads the catalogue. Sizes are asked only of locked tables, since asking takes a lock. */
  TableCatalog(Database database, List<Selected> selected, Set<Selected> locked) {
    this.database = database;
    this.locked = locked;
    String roots = oids(selected.stream().map(Selected::root));
    TypeCatalog types =
        new TypeCatalog(
            database,
            "SELECT atttypid FROM pg_attribute WHERE attnum > 0 AND attrelid IN (" + roots + ")");
    attributes =
        database
            .query(
                COLUMNS.formatted(roots),
                row ->
                    new Attribute(
                        row.getLong(1),
                        types.column(
                            row.getString(2),
                            row.getInt(3),
                            row.getLong(4),
                            row.getInt(5),
                            row.getInt(6),
                            row.getBoolean(7),
                            row.getBoolean(8),
                            row.getString(10)),
                        Stream.concat(
                                types.facts(row.getLong(4)),
                                virtualColumnFact(row.getInt(3), row.getString(9)))
                            .toList()))
            .stream()
            .collect(Collectors.groupingBy(Attribute::table));
    database
        .query(
            UNIQUE_KEYS.formatted(roots),
            row -> Map.entry(row.getLong(1), List.of((String[]) row.getArray(2).getArray())))
        .forEach(
            key ->
                uniqueKeys
                    .computeIfAbsent(key.getKey(), oid -> new ArrayList<>())
                    .add(key.getValue()));
    String held =
        oids(
            locked.stream()
                .flatMap(
                    table -> Stream.concat(Stream.of(table.root()), table.members().stream())));
    database
        .query(
            STORAGE.formatted(WRITTEN_ELSEWHERE, held),
            row ->
                Map.entry(
                    row.getLong(1),
                    new Storage(
                        row.getBoolean(2),
                        row.getString(3),
                        row.getLong(4),
                        row.getLong(5),
                        row.getDouble(6),
                        row.getString(7),
                        row.getBoolean(8),
                        row.getString(9))))
        .forEach(entry -> storage.put(entry.getKey(), entry.getValue()));
    if (selected.stream().anyMatch(table -> table.root().kind() == 'v')) {
      database
          .query(
              VIEWS.formatted(roots, WRITTEN_ELSEWHERE),
              row ->
                  Map.entry(row.getLong(1), new View(digest(row.getString(2)), row.getBoolean(3))))
          .forEach(entry -> views.put(entry.getKey(), entry.getValue()));
    }
  }

  private static Stream<String> virtualColumnFact(int column, @Nullable String expression) {
    return Stream.ofNullable(expression).map(text -> "expression " + column + " " + digest(text));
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

  private static String oids(Stream<Relation> relations) {
    return Stream.concat(Stream.of(0L), relations.map(Relation::oid))
        .map(String::valueOf)
        .collect(joining(","));
  }

  SourceTable describe(Selected table) {
    Relation root = table.root();
    List<Attribute> described = attributes.getOrDefault(root.oid(), List.of());
    List<SourceColumn> columns = described.stream().map(Attribute::column).toList();
    // A parent's index does not reach its inheritance children.
    boolean inherited = root.kind() != 'p' && table.members().size() > 1;
    List<List<String>> unique =
        inherited ? List.of() : uniqueKeys.getOrDefault(root.oid(), List.of());
    View view = views.get(root.oid());
    return new SourceTable(
        root.schema(),
        root.name(),
        root.label(),
        root.schema().equals(DEFAULT_SCHEMA) ? root.name() : root.schema() + "_" + root.name(),
        table.named(),
        root.oid() + (view == null ? "" : " " + view.definition()),
        writes(table),
        view != null
            ? view.writtenElsewhere()
            : (storageOf(root).writtenElsewhere()
                || table.members().stream()
                    .anyMatch(member -> storageOf(member).writtenElsewhere())),
        columns,
        unique.stream()
            .filter(key -> hasNoNulls(table, columns, key))
            .findFirst()
            .orElse(List.of()),
        unique,
        described.stream().flatMap(attribute -> attribute.facts().stream()).distinct().toList(),
        parts(table),
        storageOf(root).secured() ? SECURED : null,
        storageOf(root).comment(),
        null);
  }

  private boolean hasNoNulls(Selected table, List<SourceColumn> columns, List<String> key) {
    if (table.root().kind() == 'm' && table.root().granted() && locked.contains(table)) {
      // A materialized view cannot declare NOT NULL, but its index answers at once.
      String anyNull =
          Conditions.or(key.stream().map(name -> POSTGRES.quote(name) + " IS NULL").toList());
      return database
          .query("SELECT 1 FROM " + table.root().sql() + " WHERE " + anyNull + " LIMIT 1", row -> 1)
          .isEmpty();
    }
    return columns.stream()
        .filter(column -> key.contains(column.name()))
        .allMatch(SourceColumn::notNull);
  }

  private SourceTable.Writes writes(Selected table) {
    if (table.members().stream().anyMatch(member -> member.kind() == 'v' || member.kind() == 'f')) {
      return SourceTable.Writes.UNKNOWN;
    }
    return hasPages(table) ? SourceTable.Writes.PER_ROW : SourceTable.Writes.PER_ROW_DENIED;
  }

  /** System columns need a grant on the whole table, and mean something only in a heap. */
  private boolean hasPages(Selected table) {
    return table.root().granted()
        && table.members().stream().allMatch(member -> storageOf(member).file() != null);
  }

  /**
   * Returns one part per member, so that a reader locks and scans only that one. The list of
   * members also pins the read: attaching a partition does not wait for our lock.
   */
  private List<SourceTable.Part> parts(Selected table) {
    Relation root = table.root();
    String alias = " AS " + POSTGRES.quote(root.name());
    boolean hasPages = hasPages(table);
    List<SourceTable.Part> parts = new ArrayList<>();
    for (Relation member : table.members()) {
      String constraint = storageOf(member).constraint();
      if (member.equals(root)
          || (member.granted() && !storageOf(member).secured() && !storageOf(root).secured())) {
        parts.add(part(member, "ONLY ", alias, List.of(member), null, hasPages));
      } else if (root.granted()
          && constraint != null
          && !constraint.contains("satisfies_hash_partition")) {
        // A grant on the parent does not cover its partitions. The constraint prunes the others.
        parts.add(
            part(
                root,
                "",
                alias,
                List.of(member),
                "tableoid = " + member.oid() + " AND " + constraint,
                hasPages));
      } else {
        parts.clear();
        break;
      }
    }
    return parts.isEmpty()
        ? List.of(
            part(
                root,
                "",
                alias,
                table.members(),
                root.granted() ? "tableoid IN (" + oids(table.members().stream()) + ")" : null,
                hasPages))
        : parts;
  }

  private SourceTable.Part part(
      Relation named,
      String only,
      String alias,
      List<Relation> members,
      @Nullable String condition,
      boolean hasPages) {
    List<Storage> files = members.stream().map(this::storageOf).toList();
    return new SourceTable.Part(
        members.stream().map(member -> Long.toString(member.oid())).toList(),
        only + named.sql() + alias,
        condition,
        "to_regclass(%s)::oid = %s".formatted(POSTGRES.literal(named.sql()), named.oid()),
        hasPages ? files.stream().map(Storage::file).collect(joining(",")) : null,
        files.stream().mapToLong(Storage::bytes).sum(),
        files.stream().mapToLong(Storage::pages).sum(),
        files.stream()
            .mapToLong(
                file ->
                    Math.round(
                        file.pages()
                            * (file.rowsPerPage() > 0
                                ? file.rowsPerPage()
                                : TYPICAL_ROWS_PER_PAGE)))
            .sum());
  }

  private Storage storageOf(Relation relation) {
    return storage.getOrDefault(relation.oid(), Storage.UNKNOWN);
  }
}
