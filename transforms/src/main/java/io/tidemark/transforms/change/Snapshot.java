package io.tidemark.transforms.change;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * The instant of the source that a run reads.
 *
 * @param id lets other connections see the same instant; null if none is held
 * @param clock the source's time, in microseconds since 1970
 * @param history names the line of events that transaction ids count; a failover starts another
 * @param oldestOpen every transaction below this id had ended
 * @param next no transaction from this id on had ended
 */
public record Snapshot(@Nullable String id, long clock, String history, long oldestOpen, long next)
    implements Serializable {}
