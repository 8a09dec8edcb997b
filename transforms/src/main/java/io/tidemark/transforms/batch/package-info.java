/** Reusable column buffers: the only form in which rows pass from a source to a writer. */
@NullMarked
package io.tidemark.transforms.batch;

import org.jspecify.annotations.NullMarked;
