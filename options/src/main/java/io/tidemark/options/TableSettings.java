package io.tidemark.options;

import static java.util.Objects.requireNonNullElse;

import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Which tables, columns and rows are copied. See {@link TableOptions}. */
public record TableSettings(
    List<NamePattern> tables,
    List<NamePattern> excludeTables,
    List<NamePattern.Assignment> targetNames,
    List<NamePattern> primaryKeys,
    List<NamePattern> columns,
    List<NamePattern> excludeColumns,
    @Nullable String where,
    List<NamePattern.Assignment> columnTypes,
    OnInvalidValue onInvalidValue,
    boolean acceptRowSecurity)
    implements Serializable {

  /** What happens to a value that its target type cannot hold. */
  public enum OnInvalidValue {
    FAIL,
    NULL
  }

  static TableSettings from(TableOptions options) {
    List<NamePattern> tables = NamePattern.parseList("tables", options.getTables());
    if (tables.isEmpty()) {
      throw new BadOptionException(
          "--tables is missing. Example: --tables=orders,customers or --tables='public.*'");
    }
    return new TableSettings(
        tables,
        NamePattern.parseList("excludeTables", options.getExcludeTables()),
        NamePattern.parseAssignments(
            "targetNames", options.getTargetNames(), "sales.orders:orders"),
        NamePattern.parseList("primaryKeys", options.getPrimaryKeys()),
        NamePattern.parseList("columns", options.getColumns()),
        NamePattern.parseList("excludeColumns", options.getExcludeColumns()),
        OptionText.optional(options.getWhere()),
        NamePattern.parseAssignments(
            "columnTypes", options.getColumnTypes(), "price:decimal(18,2)"),
        requireNonNullElse(
            OptionText.choice("onInvalidValue", options.getOnInvalidValue(), OnInvalidValue.class),
            OnInvalidValue.FAIL),
        Boolean.TRUE.equals(options.getAcceptRowSecurity()));
  }
}
