package io.tidemark.transforms.parquet;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.tidemark.transforms.store.Store;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.util.Enumeration;
import java.util.List;
import org.apache.parquet.format.FileMetaData;

/**
 * Joins Parquet files of one schema without decoding them. The result is every file in full,
 * followed by a new footer that lists all their row groups.
 */
public final class Concatenation {

  private final Store store;
  private final List<String> paths;
  private final byte[] footer;
  private long filesBytes;

  /** Takes the paths of files that {@link BatchWriter} wrote. */
  public Concatenation(Store store, List<String> paths) {
    this.store = store;
    this.paths = paths;
    FileMetaData all = null;
    for (String path : paths) {
      try {
        long size = requireNonNullElse(store.size(path), 0L);
        FileMetaData its = Footers.read(store, path, size);
        its.getRow_groups().forEach(group -> RowGroups.shift(group, filesBytes));
        filesBytes += size;
        if (all == null) {
          all = its;
        } else {
          all.getRow_groups().addAll(its.getRow_groups());
          all.setNum_rows(all.getNum_rows() + its.getNum_rows());
        }
      } catch (IOException e) {
        throw store.failure(path, e);
      }
    }
    this.footer = Footers.serialize(requireNonNull(all));
  }

  public long bytes() {
    return filesBytes + footer.length;
  }

  /** Stores the joined files as one new file. */
  public void writeTo(String path) {
    try (InputStream in = open();
        OutputStream out = store.create(path)) {
      in.transferTo(out);
    } catch (IOException e) {
      throw store.failure(path, e);
    }
  }

  /** Opens each file only when the one before has been read. */
  @SuppressWarnings("JdkObsolete") // SequenceInputStream takes nothing newer.
  public InputStream open() {
    return new SequenceInputStream(
        new Enumeration<>() {
          private int next;

          @Override
          public boolean hasMoreElements() {
            return next <= paths.size();
          }

          @Override
          public InputStream nextElement() {
            if (next++ == paths.size()) {
              return new ByteArrayInputStream(footer);
            }
            try {
              return store.open(paths.get(next - 1), 0);
            } catch (IOException e) {
              throw store.failure(paths.get(next - 1), e);
            }
          }
        });
  }
}
