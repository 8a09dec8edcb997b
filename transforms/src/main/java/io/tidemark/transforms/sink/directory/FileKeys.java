package io.tidemark.transforms.sink.directory;

import io.tidemark.transforms.merge.HeldKeys;
import io.tidemark.transforms.merge.files.DroppedRows;
import io.tidemark.transforms.merge.files.FileRows;
import io.tidemark.transforms.merge.files.KeyComparison;
import io.tidemark.transforms.plan.Buckets;
import io.tidemark.transforms.plan.DataFile;
import io.tidemark.transforms.schema.Column;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import org.jspecify.annotations.Nullable;

/** The keys in some files, apart from the rows that have been dropped. */
final class FileKeys implements HeldKeys {
  private final DroppedRows dropped;
  private final KeyComparison keys;
  private final List<FileRows> held;

  FileKeys(DroppedRows dropped, KeyComparison keys, FileRows... held) {
    this.dropped = dropped;
    this.keys = keys;
    this.held = new ArrayList<>(List.of(held));
  }

  @Override
  public long count() {
    return held.stream().mapToLong(dropped::remainingCount).sum();
  }

  @Override
  public DataFile.@Nullable KeyBounds bounds(Column first) {
    return DataFile.boundsOf(held.stream().flatMap(rows -> rows.files().stream()).toList(), first);
  }

  @Override
  public Map<Long, Buckets.Checksum> checksums(Buckets buckets) {
    return keys.checksums(held, buckets);
  }

  @Override
  public void dropAbsent(FileRows sourceKeys, Buckets buckets, NavigableSet<Long> ids) {
    held.forEach(rows -> keys.dropAbsent(rows, sourceKeys, buckets, ids));
  }

  @Override
  public List<List<@Nullable String>> lacking(FileRows sourceKeys, int limit) {
    return keys.lacking(held, sourceKeys, limit);
  }

  @Override
  public void add(FileRows fetched) {
    held.forEach(rows -> keys.dropShared(fetched, rows));
    held.add(fetched);
  }
}
