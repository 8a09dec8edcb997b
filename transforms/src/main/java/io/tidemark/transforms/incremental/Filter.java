package io.tidemark.transforms.incremental;

import java.io.Serializable;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Selects a row if any one of its tests does.
 *
 * @param from selects last-updated values above this, or null for no such test
 * @param inclusive whether values equal to {@code from}, and NULL ones, are selected too
 * @param writtenSince rows written by this transaction or a later one: the guard
 * @param wholeMembers partitions of which every row is selected
 * @param withEqualCursorValues whether rows that share a selected row's last-updated value are
 *     selected too. Without a key, a new row is told from its older duplicates by counting them all
 */
public record Filter(
    @Nullable Long from,
    boolean inclusive,
    @Nullable Long writtenSince,
    Set<String> wholeMembers,
    boolean withEqualCursorValues)
    implements Serializable {
  static Filter byGuard(long writtenSince) {
    return new Filter(
        null, /* inclusive= */ false, writtenSince, Set.of(), /* withEqualCursorValues= */ false);
  }
}
