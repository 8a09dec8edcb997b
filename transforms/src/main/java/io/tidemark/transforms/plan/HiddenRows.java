package io.tidemark.transforms.plan;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import io.tidemark.transforms.engine.SqlEngine;
import java.io.Serializable;

/** A stored list of rows that readers leave out of their files. */
@JsonTypeInfo(use = JsonTypeInfo.Id.CLASS)
public interface HiddenRows extends Serializable {
  /**
   * Returns the path under which an engine reads the list as Parquet, with the columns {@code
   * file_path} and {@code pos}.
   */
  String readable(SqlEngine engine);
}
