package io.tidemark.transforms.source.postgres;

import static java.util.stream.Collectors.joining;

import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.source.jdbc.ColumnProbe;
import io.tidemark.transforms.source.jdbc.Database;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.postgresql.jdbc.PgResultSet;

/** Describes a select list by the types that the server says it would send. */
record PostgresProbe(Database database) implements ColumnProbe {
  private static final int TYPMOD_OFFSET = 4;

  private record Sent(String name, long type, int typmod) {}

  @Override
  public List<SourceColumn> columnsOf(String selectList, String from) {
    List<Sent> sent =
        database.inspect(
            "SELECT " + selectList + " FROM " + from + " LIMIT 0", PostgresProbe::sent);
    String oids = sent.stream().map(column -> Long.toString(column.type())).collect(joining(","));
    TypeCatalog types = new TypeCatalog(database, "SELECT unnest('{" + oids + "}'::oid[])");
    return sent.stream()
        .map(
            column ->
                types.column(
                    column.name(),
                    SourceColumn.NO_ID,
                    column.type(),
                    column.typmod(),
                    /* dimensions= */ 0,
                    /* notNull= */ false,
                    /* readable= */ true,
                    null))
        .toList();
  }

  private static List<Sent> sent(ResultSet result) throws SQLException {
    ResultSetMetaData columns = result.getMetaData();
    List<Sent> all = new ArrayList<>();
    for (int i = 1; i <= columns.getColumnCount(); i++) {
      // Only a numeric's modifier matters, and the driver shows it only in two parts.
      int precision = columns.getPrecision(i);
      int typmod = (precision << 16 | (columns.getScale(i) & 0x7FF)) + TYPMOD_OFFSET;
      long type = Integer.toUnsignedLong(result.unwrap(PgResultSet.class).getColumnOID(i));
      all.add(new Sent(columns.getColumnLabel(i), type, precision <= 0 ? -1 : typmod));
    }
    return all;
  }
}
