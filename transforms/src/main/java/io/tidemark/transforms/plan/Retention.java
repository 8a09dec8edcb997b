package io.tidemark.transforms.plan;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * What a stored table keeps that its source no longer has.
 *
 * @param history whether compaction must keep old versions
 * @param chosen whether {@code --retainHistory} has said so
 * @param deletedRows whether a merge has left deleted rows in place
 * @param completeFrom compaction has removed versions from before this time, in microseconds
 */
public record Retention(
    boolean history, boolean chosen, boolean deletedRows, @Nullable Long completeFrom)
    implements Serializable {
  public static final Retention NONE = new Retention(false, false, false, null);
}
