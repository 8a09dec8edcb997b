package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.source.jdbc.Database;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What pg_type says about the types of some tables' columns, and the neutral type of each. */
final class TypeCatalog {
  /** The base type of everything that is read in its text form. */
  static final String OTHER = "other";

  /** The same for types such as box and geometry, whose arrays are not separated by commas. */
  static final String OTHER_DELIMITER = "other, not comma-separated";

  private static final String REACHABLE =
      """
      WITH RECURSIVE reached(oid) AS (
        %s
        UNION
        SELECT used.oid FROM reached JOIN pg_type t USING (oid), LATERAL (
          VALUES (t.typbasetype), (t.typelem)
          UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
          UNION ALL SELECT rngsubtype FROM pg_range r
            WHERE t.typtype IN ('r', 'm') AND t.oid::text IN (rngtypid::text, to_jsonb(r) ->> 'rngmultitypid')
        ) used(oid))
      SELECT t.oid, n.nspname, t.typname, format_type(t.oid, NULL), t.typtype, t.typbasetype, t.typtypmod, t.typndims,
        coalesce((SELECT e.oid FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid), 0),
        ARRAY(SELECT atttypid::int8 FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
          UNION ALL SELECT rngsubtype::int8 FROM pg_range r
            WHERE t.typtype IN ('r', 'm') AND t.oid::text IN (rngtypid::text, to_jsonb(r) ->> 'rngmultitypid')),
        ARRAY(SELECT 'label ' || e.oid || ' ' || enumlabel FROM pg_enum e WHERE enumtypid = t.oid
          UNION ALL SELECT 'type ' || attrelid || ' ' || string_agg(attnum::text, ',' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped GROUP BY attrelid
          ORDER BY 1),
        scale(0::money::numeric), t.typdelim = ','
      FROM reached JOIN pg_type t USING (oid) JOIN pg_namespace n ON n.oid = t.typnamespace\
      """;

  private static final Map<String, ColumnType.Kind> NATIVE =
      Map.ofEntries(
          Map.entry("bool", ColumnType.Kind.BOOLEAN), Map.entry("int2", ColumnType.Kind.INT16),
          Map.entry("int4", ColumnType.Kind.INT32), Map.entry("int8", ColumnType.Kind.INT64),
          Map.entry("float4", ColumnType.Kind.FLOAT32),
              Map.entry("float8", ColumnType.Kind.FLOAT64),
          Map.entry("bytea", ColumnType.Kind.BYTES), Map.entry("date", ColumnType.Kind.DATE),
          Map.entry("timestamp", ColumnType.Kind.TIMESTAMP),
              Map.entry("timestamptz", ColumnType.Kind.TIMESTAMPTZ));

  private static final String UNORDERED =
      "json|xml|point|line|lseg|path|polygon|circle|xid|cid|jsonpath|reg.*";
  private static final int MONEY_DIGITS = 19;
  private static final int TYPMOD_OFFSET = 4;

  private record Type(
      String schema,
      String name,
      String sqlName,
      char kind,
      long base,
      int typmod,
      int dimensions,
      long element,
      List<Long> contained,
      List<String> facts,
      int moneyScale,
      boolean commaSeparated) {
    Stream<String> names() {
      return Stream.of(sqlName, name, schema + "." + name);
    }

    String baseType() {
      boolean isBuiltIn = schema.equals("pg_catalog") && element == 0;
      return !commaSeparated ? OTHER_DELIMITER : isBuiltIn ? name : OTHER;
    }
  }

  /** A type whose domains are replaced by their base types. */
  private record Resolved(Type type, int typmod, int dimensions) {}

  private final Map<Long, Type> types;

  /** Takes a query for the oids of the types. */
  TypeCatalog(Database database, String typeOids) {
    types =
        database.queryById(
            REACHABLE.formatted(typeOids),
            row ->
                new Type(
                    row.getString(2),
                    row.getString(3),
                    row.getString(4),
                    row.getString(5).charAt(0),
                    row.getLong(6),
                    row.getInt(7),
                    row.getInt(8),
                    row.getLong(9),
                    List.of((Long[]) row.getArray(10).getArray()),
                    List.of((String[]) row.getArray(11).getArray()),
                    row.getInt(12),
                    row.getBoolean(13)));
  }

  SourceColumn column(
      String name,
      int number,
      long typeOid,
      int typmod,
      int dimensions,
      boolean notNull,
      boolean readable,
      @Nullable String comment) {
    Type declared = type(typeOid);
    Resolved outer = resolve(typeOid, typmod, dimensions);
    boolean isArray = outer.type().element() != 0;
    boolean isList = isArray && outer.dimensions() <= 1;
    Resolved value = isList ? resolve(outer.type().element(), outer.typmod(), 0) : outer;
    String baseType = value.type().baseType();
    List<String> typeNames =
        Stream.concat(declared.names(), outer.type().names()).distinct().toList();
    // An extension's operators may be off the search path, and then disagree with ORDER BY.
    boolean hasBuiltInOrder = !baseType.startsWith(OTHER) && !baseType.matches(UNORDERED);
    boolean orderable = !isArray && (declared.kind() == 'e' || hasBuiltInOrder);
    SourceColumn column =
        new SourceColumn(
            name,
            number,
            POSTGRES.quote(name),
            typeNames,
            baseType,
            neutral(baseType, value).asList(isList),
            null,
            notNull,
            readable,
            orderable,
            /* fine= */ false,
            comment);
    return (baseType.equals("numeric") && value.typmod() < TYPMOD_OFFSET)
        ? column.guessing(ColumnType.USUAL_NUMBER)
        : column;
  }

  /** Returns what the text of this type's values depends on. */
  Stream<String> facts(long typeOid) {
    Type type = types.get(typeOid);
    return type == null
        ? Stream.empty()
        : Stream.concat(
            type.facts().stream(),
            Stream.concat(Stream.of(type.base(), type.element()), type.contained().stream())
                .flatMap(this::facts));
  }

  private Resolved resolve(long oid, int typmod, int dimensions) {
    Type type = type(oid);
    return type.kind() == 'd'
        ? resolve(
            type.base(), Math.max(typmod, type.typmod()), Math.max(dimensions, type.dimensions()))
        : new Resolved(type, typmod, dimensions);
  }

  private static ColumnType neutral(String baseType, Resolved value) {
    if (baseType.equals("money")) {
      return ColumnType.decimal(MONEY_DIGITS, value.type().moneyScale());
    }
    if (baseType.equals("numeric") && value.typmod() >= TYPMOD_OFFSET) {
      int packed = value.typmod() - TYPMOD_OFFSET;
      // The scale is eleven signed bits.
      return ColumnType.decimalOrText(packed >> 16, (packed << 21) >> 21);
    }
    return ColumnType.of(NATIVE.getOrDefault(baseType, ColumnType.Kind.TEXT));
  }

  private Type type(long oid) {
    Type type = types.get(oid);
    if (type == null) {
      throw new TidemarkException(DefinitionCheck.changed("A type"));
    }
    return type;
  }
}
