package io.tidemark.transforms.merge.files;

import io.tidemark.transforms.engine.SqlEngine;
import io.tidemark.transforms.parquet.Concatenation;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.TableSchema;
import io.tidemark.transforms.store.Store;
import java.util.List;

/** An engine, and the staging folder in which work on one target happens. */
public record StagingArea(Store store, String staging, SqlEngine engine) {

  /** Returns the path in the store of a file that is staged here. */
  public String path(DataFile file) {
    return staging + "/" + file.name();
  }

  public String locate(DataFile file) {
    return store.locate(path(file));
  }

  /** Returns some staged files of one schema, joined into one without decoding them. */
  public Concatenation concatenation(List<DataFile> files) {
    return new Concatenation(store, files.stream().map(this::path).toList());
  }

  /** Returns the rows of files that are staged here. */
  public FileRows rows(List<DataFile> files, TableSchema schema) {
    return FileRows.of(files, this::locate, schema);
  }
}
