package io.tidemark.options;

import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptions;
import org.jspecify.annotations.Nullable;

/** A SQL query in place of tables. */
public interface QueryOptions extends PipelineOptions {
  @Description("A SELECT to copy, in place of --tables.")
  @Nullable String getQuery();

  void setQuery(String value);

  @Description("The query's name in the output.")
  @Nullable String getTargetName();

  void setTargetName(String value);

  @Description("The column by which the query is split into ranges. Default: its table's key.")
  @Nullable String getSplitByColumn();

  void setSplitByColumn(String value);

  @Description("How many ranges the query is split into. By default its size decides.")
  @Nullable Integer getNumMappers();

  void setNumMappers(Integer value);

  @Description(
      "A query for LOWERBOUND and UPPERBOUND of the split column. They shape the ranges, and leave"
          + " out no row.")
  @Nullable String getBoundQuery();

  void setBoundQuery(String value);

  @Description("A query for about how many rows there are, for sizing and progress.")
  @Nullable String getCountQuery();

  void setCountQuery(String value);
}
