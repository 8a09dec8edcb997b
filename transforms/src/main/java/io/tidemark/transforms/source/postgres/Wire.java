package io.tidemark.transforms.source.postgres;

import static io.tidemark.transforms.source.postgres.PostgresDialect.POSTGRES;

import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import java.util.Set;

/**
 * How a column is sent: the expression that selects it, and the built-in type that arrives. Only a
 * plain column of that type goes without a cast, which saves the server a projection.
 */
record Wire(String expression, String type) {
  /** The binary form of these types is their text, or is easily turned into it. */
  private static final Set<String> TEXT_ON_THE_WIRE =
      Set.of("text", "varchar", "bpchar", "name", "json", "jsonb", "uuid");

  static Wire of(SourceColumn column, ColumnType wanted) {
    String name = column.sql();
    ColumnType natural = column.type();
    String base = column.baseType();
    String suffix = wanted.list() ? "[]" : "";
    if (wanted.kind() == ColumnType.Kind.TEXT
        && (natural.list() != wanted.list() || !TEXT_ON_THE_WIRE.contains(base))) {
      String text =
          (wanted.list() && base.equals(TypeCatalog.OTHER_DELIMITER)) ? name : asText(name);
      return new Wire(text + "::text" + suffix, "text");
    }
    if (wanted.kind() == ColumnType.Kind.BYTES && natural.kind() != ColumnType.Kind.BYTES) {
      return new Wire("convert_to(%s, getdatabaseencoding())".formatted(asText(name)), "bytea");
    }
    String type =
        switch (wanted.kind()) {
          // A narrower or fractional value is checked here, where its row can be named.
          case INT16, INT32, INT64 ->
              (natural.isInteger() && natural.precision() <= wanted.precision()) ? base : "numeric";
          case DECIMAL -> "numeric";
          case FLOAT32 -> "float4";
          case FLOAT64 -> "float8";
          case TIMESTAMP -> "timestamp";
          case TIMESTAMPTZ -> "timestamptz";
          case TIME -> "time";
          case BOOLEAN, TEXT, BYTES, DATE -> base;
        };
    // Cast directly, a float keeps only 15 digits, and money does not become a float at all.
    String by =
        (natural.isFloat() && type.equals("numeric"))
            ? "::text" + suffix
            : (base.equals("money") && wanted.isFloat()) ? "::numeric" + suffix : "";
    boolean needsNoCast = type.equals(base) && column.isPlain(POSTGRES::quote);
    return new Wire(needsNoCast ? name : name + by + "::" + type + suffix, type);
  }

  /**
   * concat() calls the type's output function; a cast to text differs for boolean, inet and char.
   */
  private static String asText(String value) {
    return "CASE WHEN num_nulls(%1$s) = 0 THEN concat(%1$s) END".formatted(value);
  }
}
