package io.tidemark.transforms.pushdown;

import io.tidemark.options.model.Step;
import io.tidemark.transforms.schema.Column;
import java.io.Serializable;
import java.util.List;

/** Rows that pass from one step of a model to a later one. Only the listed columns count. */
public sealed interface MemoryTable extends Serializable {
  List<Column> columns();

  /** Parquet files, of which there may be none. */
  record Files(List<String> locations, List<Column> columns) implements MemoryTable {}

  /** A table that lies in an engine's own storage. */
  record InEngine(Step.Engine engine, String table, List<Column> columns) implements MemoryTable {}

  default MemoryTable withColumns(List<Column> some) {
    return this instanceof InEngine held
        ? new InEngine(held.engine(), held.table(), some)
        : new Files(((Files) this).locations(), some);
  }
}
