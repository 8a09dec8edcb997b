package io.tidemark.options;

import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptions;
import org.jspecify.annotations.Nullable;

/** Which tables, columns and rows are copied, and under which names and types. */
public interface TableOptions extends PipelineOptions {
  @Description("Names or * patterns, separated by commas. A view is read when it is named.")
  @Nullable String getTables();

  void setTables(String value);

  @Description("Names or * patterns of tables to leave out.")
  @Nullable String getExcludeTables();

  void setExcludeTables(String value);

  @Description("source:target pairs. Several sources may feed one target.")
  @Nullable String getTargetNames();

  void setTargetNames(String value);

  @Description("Key columns, for views and tables whose catalogue entry has none.")
  @Nullable String getPrimaryKeys();

  void setPrimaryKeys(String value);

  @Description("The only columns to copy. Write table.column to narrow one table.")
  @Nullable String getColumns();

  void setColumns(String value);

  @Description("Columns to leave out.")
  @Nullable String getExcludeColumns();

  void setExcludeColumns(String value);

  @Description(
      "Hidden columns and expressions to add to every table, such as 'xmin, lower(email) AS"
          + " login'.")
  @Nullable String getExtraColumns();

  void setExtraColumns(String value);

  @Description("A SQL condition that rows must meet.")
  @Nullable String getWhere();

  void setWhere(String value);

  @Description(
      "Type overrides by column or source type, such as 'grid:text,numeric:decimal(38,9)'.")
  @Nullable String getColumnTypes();

  void setColumnTypes(String value);

  @Description(
      "For a value that its target type cannot hold: fail (default), null, or round for a number"
          + " with too many decimal places.")
  @Nullable String getOnInvalidValue();

  void setOnInvalidValue(String value);

  @Description("Copy the rows that row-level security lets this role see, instead of refusing.")
  @Nullable Boolean getAcceptRowSecurity();

  void setAcceptRowSecurity(Boolean value);
}
