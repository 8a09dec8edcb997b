package io.tidemark.transforms.schema;

import java.io.Serializable;

/**
 * A reading of the source's own counter of the rows that were deleted from a table or updated in
 * it. No more keys than that can have left the table.
 *
 * @param epoch changes when the counter starts again, or when rows leave without being counted
 */
public record Removals(String epoch, long rows) implements Serializable {}
