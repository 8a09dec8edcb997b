package io.tidemark.transforms.source.jdbc;

import io.tidemark.transforms.batch.JavaValues;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.incremental.Filter;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.sql.SqlText;
import java.io.Serializable;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How one database spells things, and what its errors mean. */
public interface Dialect {
  /** Returns a name as an identifier, whatever characters it has. */
  String quote(String name);

  SqlText.Syntax syntax();

  /** Returns one of the {@link JavaValues} as a constant to compare a column with. */
  String constant(SourceColumn column, Object value);

  /**
   * Returns the statement parameter that compares exactly as a constant does, or null if there may
   * be none.
   */
  default @Nullable Serializable parameterOf(String constant) {
    if (constant.matches("-?\\d{1,18}")) {
      return Long.valueOf(constant);
    }
    return constant.matches("-?\\d+(\\.\\d+)?") ? new BigDecimal(constant) : null;
  }

  /**
   * Returns what ends a query so that it is planned for its parameters' values, and not for any.
   */
  default String planForValues() {
    return "";
  }

  /** Returns the expression by which a column is read as a type. */
  String select(SourceColumn column, ColumnType wanted);

  /** Whether {@code (a, b) >= (1, 2)} is understood, and reaches an index. */
  default boolean comparesRows() {
    return false;
  }

  /** Returns the test for exactly the rows that {@link Conditions#notNull} leaves out. */
  default String anyIsNull(List<String> columns) {
    return "NOT (" + Conditions.notNull(columns) + ")";
  }

  default String countOfRows() {
    return "COUNT(*)";
  }

  /** Returns the test for a column that has no value, or null if it always has one. */
  default @Nullable String isMissing(SourceColumn column) {
    return column.notNull() ? null : column.sql() + " IS NULL";
  }

  /**
   * Returns the tests of a filter that do not use the last-updated column, given the members of a
   * part that are read in full.
   */
  default List<String> guardTests(SourceTable table, Filter filter, List<String> wholeMembers) {
    return List.of();
  }

  /**
   * Returns, as constants, the values of the order's columns in every nth row.
   *
   * @param from FROM and WHERE clauses that leave out NULLs
   */
  List<List<String>> bounds(
      Database database, List<SourceColumn> order, String from, long rowsPerRange);

  /** Returns a key's hash as {@link Buckets} defines it, or null if the database has no way to. */
  default @Nullable String keyHash(List<SourceColumn> key) {
    return null;
  }

  /**
   * Returns an integer shifted right, with its sign kept. It is asked only of a dialect that has a
   * key hash.
   */
  default String shifted(String value, int bits) {
    throw new UnsupportedOperationException();
  }

  /** Explains an error, and says whether it is transient. */
  Failure explain(SQLException error);
}
