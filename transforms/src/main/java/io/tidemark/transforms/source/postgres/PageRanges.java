package io.tidemark.transforms.source.postgres;

import io.tidemark.options.LoadSettings;
import io.tidemark.transforms.schema.ColumnType;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Decides whether a part may be split by page numbers, and gives the bounds. */
final class PageRanges {
  static final SourceColumn COLUMN =
      new SourceColumn(
          "ctid",
          SourceColumn.NO_ID,
          "ctid",
          List.of("tid"),
          "tid",
          ColumnType.of(ColumnType.Kind.TEXT),
          null,
          /* notNull= */ true,
          /* readable= */ true,
          /* orderable= */ true,
          /* fine= */ false,
          null);

  private static final long SHARED_FROM_PAGES = SourceTable.LARGE_BYTES / 8192;

  private static final int FIRST_WITH_PAGE_SCANS = 14;

  private PageRanges() {}

  /**
   * Rows stay on their pages only under a snapshot, for which each reader checks that the table is
   * not rewritten.
   */
  static boolean areStable(SourceTable.Part part, LoadSettings load) {
    return part.storage() != null && load.consistency() == LoadSettings.Consistency.RUN;
  }

  /** Whether the server reads only a range's own pages. */
  static boolean areScanned(int serverVersion) {
    return serverVersion >= FIRST_WITH_PAGE_SCANS;
  }

  /** Whether a scan of all pages should be shared among connections. */
  static boolean isWorthSharing(SourceTable.Part part, int serverVersion, LoadSettings load) {
    return part.pages() >= SHARED_FROM_PAGES && areStable(part, load) && areScanned(serverVersion);
  }

  /** Returns the start of one of several equal shares of the pages, or null for an open end. */
  static @Nullable List<String> bound(SourceTable.Part part, int share, int shares) {
    long pagesPerMember = part.pages() / Math.max(1, part.members().size());
    return (share == 0 || share == shares)
        ? null
        : List.of("'(" + pagesPerMember * share / shares + ",0)'");
  }
}
