package io.tidemark.transforms.source.jdbc;

import io.tidemark.options.BadOptionException;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.source.jdbc.JdbcDialect.JdbcType;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds the columns of tables and queries, without reading a row. */
final class JdbcColumns implements ColumnProbe {
  private static final Logger LOG = LoggerFactory.getLogger(JdbcColumns.class);
  private static final int MICROSECOND_DIGITS = 6;

  /**
   * The columns of a table.
   *
   * @param refused why some of them cannot be copied, by name
   * @param hidesSome whether it has more, which the account may neither read nor see
   */
  record Found(List<SourceColumn> columns, Map<String, String> refused, boolean hidesSome) {}

  private final Set<String> plainTables = new HashSet<>();
  private final Link link;
  private final JdbcDialect dialect;

  JdbcColumns(Link link, JdbcDialect dialect) {
    this.link = link;
    this.dialect = dialect;
  }

  Found of(ListedTable table) {
    String from = table.from(dialect);
    if (table.isPlainTable()) {
      plainTables.add(from);
    }
    try {
      return new Found(columnsOf("*", from), Map.of(), /* hidesSome= */ false);
    } catch (TidemarkException e) {
      Database.rethrowUnlessPermanent(e);
      LOG.info("Describing {} column by column: {}", table.label(), e.getMessage());
      return oneByOne(table, e);
    }
  }

  /** Describes each column separately, so that one unreadable column does not fail the rest. */
  private Found oneByOne(ListedTable table, TidemarkException ofAll) {
    String from = table.from(dialect);
    Map<String, JdbcType> listed = link.with(table::columns);
    if (!listed.isEmpty()) {
      link.ask(database -> dialect.tables().invisibleColumns(database, from))
          .forEach(listed::remove);
    }
    List<SourceColumn> columns = new ArrayList<>();
    Map<String, String> refused = new HashMap<>();
    listed.forEach(
        (name, type) -> {
          try {
            columns.add(
                dialect.tables().driverKnows(type)
                    ? columnsOf(dialect.quote(name), from).get(0)
                    : column(name, type, /* notNull= */ false, /* readable= */ true));
          } catch (TidemarkException e) {
            Database.rethrowUnlessPermanent(e);
            columns.add(column(name, type, /* notNull= */ false, /* readable= */ false));
            refused.put(
                name,
                "Column %s cannot be read: %s Grant SELECT on it, or leave it out with --excludeColumns."
                    .formatted(name, e.failure().message()));
          }
        });
    if (refused.size() == columns.size()) {
      throw ofAll;
    }
    return new Found(
        columns, refused, refused.isEmpty() && ofAll.getCause() instanceof SQLException);
  }

  /** Returns what the catalogue lists, for a table that no query can look at. */
  List<SourceColumn> listed(ListedTable table) {
    return link.with(table::columns).entrySet().stream()
        .map(
            each ->
                column(each.getKey(), each.getValue(), /* notNull= */ false, /* readable= */ true))
        .toList();
  }

  @Override
  public List<SourceColumn> columnsOf(String selectList, String from) {
    // A driver cannot be trusted to know which columns of a query or a view hold NULLs.
    boolean knowsNulls = plainTables.contains(from);
    String query = "SELECT " + selectList + " FROM " + from + " WHERE 1 = 0";
    try {
      return link.ask(open -> open.inspect(query, rows -> columns(rows.getMetaData(), knowsNulls)));
    } catch (TidemarkException | BadOptionException e) {
      throw e;
    } catch (RuntimeException e) {
      throw new TidemarkException(
          Failure.Kind.PERMANENT,
          "The driver cannot describe one of the columns, perhaps because it does not know the"
              + " type. Cast such a column to text or to a binary type.",
          e);
    }
  }

  private List<SourceColumn> columns(ResultSetMetaData found, boolean knowsNulls)
      throws SQLException {
    List<SourceColumn> columns = new ArrayList<>();
    for (int i = 1; i <= found.getColumnCount(); i++) {
      String typeName = String.valueOf(found.getColumnTypeName(i)).toLowerCase(Locale.ROOT);
      JdbcType type =
          new JdbcType(typeName, found.getColumnType(i), found.getPrecision(i), found.getScale(i));
      boolean notNull = knowsNulls && found.isNullable(i) == ResultSetMetaData.columnNoNulls;
      columns.add(column(found.getColumnLabel(i), type, notNull, /* readable= */ true));
    }
    return columns;
  }

  private SourceColumn column(String name, JdbcType type, boolean notNull, boolean readable) {
    JdbcDialect.Mapping mapping = dialect.map(type);
    return new SourceColumn(
        name,
        SourceColumn.NO_ID,
        dialect.quote(name),
        List.of(type.name()),
        mapping.baseType(),
        mapping.type(),
        (mapping.baseType().equals("numeric") && dialect.declaresNoPrecision(type))
            ? ColumnType.USUAL_NUMBER
            : null,
        notNull,
        readable,
        mapping.orderable(),
        mapping.type().isTemporal() && type.scale() > MICROSECOND_DIGITS,
        null);
  }
}
