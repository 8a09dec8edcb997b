/** PostgreSQL: its catalogue, snapshots, bounds queries and binary COPY. */
@NullMarked
package io.tidemark.transforms.source.postgres;

import org.jspecify.annotations.NullMarked;
